#include <set>

#include "iwarp_bench.hpp"
#include "support/seeds.hpp"
#include "verbena/firmware/regs/tcb.hpp"

namespace verbena::platform {
namespace {

constexpr MemoryKey kGoodStag = MockQueuePair::kKey;

chip::SendWork rdma_work(WorkOpcode opcode, std::uint64_t local, std::uint32_t length,
                         std::uint64_t remote = 0, MemoryKey stag = kGoodStag) {
  return {.opcode = opcode,
          .length = length,
          .remote_address = remote,
          .remote_key = stag,
          .segments = {{local, length, kGoodStag}}};
}

// Both ends post a mix at once, each request on bytes of its own.
void iwarp_moves_every_byte_despite_the_network(unsigned seed) {
  const std::string rate = seed % 2 == 0 ? "0.02" : "0";
  IwarpBench bench({"run.seed=" + std::to_string(seed + 1), "offload.loss=" + rate,
                    "offload.reorder=" + rate, "offload.duplicate=" + rate,
                    seed % 4 < 2 ? "offload.markers=true" : "offload.markers=false",
                    seed == 4 ? "offload.crc=false" : "offload.crc=true"});
  const std::array ends{&bench.add_end(2), &bench.add_end(3)};
  bench.connect(*ends[0], *ends[1]);
  std::array expected{ends[0]->qp.memory, ends[1]->qp.memory};
  std::array<std::vector<std::uint32_t>, 2> lengths;
  std::mt19937 random(seed);
  for (std::uint32_t at = 0; at < MockQueuePair::kBytes - 200'000;) {
    const auto from = random() % 2;
    const auto length =
        static_cast<std::uint32_t>(random() % 40 == 0 ? random() % 200'000 : random() % 3000);
    const WorkOpcode opcode =
        std::array{WorkOpcode::kSend, WorkOpcode::kWrite, WorkOpcode::kRead}[random() % 3];
    const auto source = opcode == WorkOpcode::kRead ? 1 - from : from;
    std::copy_n(&expected[source][at], length, &expected[1 - source][at]);
    if (opcode == WorkOpcode::kSend) {
      ends[1 - from]->qp.post_receive(at, length);
      lengths[1 - from].push_back(length);
    }
    chip::SendWork work = rdma_work(opcode, at, length, at);
    work.fence = random() % 8 == 0;
    ends[from]->qp.post(work);
    at += length;
  }
  bench.run_until([&] {
    return std::ranges::all_of(ends,
                               [](auto* end) { return end->qp.sent.size() == end->qp.posted; });
  });
  for (const std::size_t i : {0, 1}) {
    const MockQueuePair& qp = ends[i]->qp;
    BOOST_TEST((qp.statuses() == std::vector(qp.posted, WorkStatus::kSuccess)));
    BOOST_TEST(std::ranges::is_sorted(qp.sent, {}, &MockQueuePair::Completion::id));
    BOOST_TEST(std::ranges::equal(qp.received, lengths[i], {}, &chip::Reception::bytes));
    BOOST_TEST((qp.memory == expected[i] && qp.events.empty()));
  }
}
VERBENA_SEEDED_CASES(iwarp_moves_every_byte_despite_the_network, 6)

// The first two bytes are DDP's and RDMAP's control fields.
Octets untagged_segment(Octets bytes, std::uint32_t queue, std::uint32_t msn, std::uint32_t offset,
                        std::size_t payload) {
  bytes.resize(18 + payload);
  wire::Field<>{48, 32}.set(bytes, queue);
  wire::Field<>{80, 32}.set(bytes, msn);
  wire::Field<>{112, 32}.set(bytes, offset);
  return bytes;
}

Octets tagged_segment(Octets bytes, MemoryKey stag, std::uint64_t offset) {
  bytes.resize(14 + 8);
  wire::ddp::kStag.set(bytes, stag);
  wire::ddp::kTaggedOffset.set(bytes, offset);
  return bytes;
}

Octets read_request_segment(std::uint32_t msn, MemoryKey stag, std::uint32_t length) {
  Octets bytes = untagged_segment({0x41, 0x41}, 1, msn, 0, 28);
  wire::rdmap::read_request::kLength.set(std::span(bytes).subspan(18), length);
  wire::rdmap::read_request::kSourceStag.set(std::span(bytes).subspan(18), stag);
  return bytes;
}

const std::string kMpaRequest("MPA ID Req Frame\x40\1\0\0", 20);

// The codes are those of RFCs 5040, 5041 and 5044.
BOOST_AUTO_TEST_CASE(a_bad_fpdu_ends_only_its_connection) {
  struct Case {
    unsigned code;
    Octets ulpdu;
    bool may_access = true;
  };
  const Octets good_write = tagged_segment({0xC1, 0x40}, kGoodStag, 0);
  const std::vector<Case> cases{{0x2002, good_write},
                                {0x0102, good_write, false},
                                {0x1100, tagged_segment({0xC1, 0x40}, MemoryKey{8}, 0)},
                                {0x1103, tagged_segment({0xC1, 0x40}, kGoodStag, UINT64_MAX - 3)},
                                {0x1104, tagged_segment({0xC2, 0x40}, kGoodStag, 0)},
                                {0x0205, tagged_segment({0xC1, 0x80}, kGoodStag, 0)},
                                {0x0206, tagged_segment({0xC1, 0x42}, kGoodStag, 0)},
                                {0x0206, tagged_segment({0xC1, 0x43}, kGoodStag, 0)},
                                {0x0206, untagged_segment({0x41, 0x4F}, 0, 1, 0, 8)},
                                {0x0206, untagged_segment({0x41, 0x43}, 1, 1, 0, 8)},
                                {0x0109, untagged_segment({0x41, 0x44}, 0, 1, 0, 8)},
                                {0x1201, untagged_segment({0x41, 0x43}, 3, 1, 0, 8)},
                                {0x1203, untagged_segment({0x41, 0x43}, 0, 2, 0, 8)},
                                {0x1204, untagged_segment({0x41, 0x43}, 0, 1, 4, 8)},
                                {0x1205, untagged_segment({0x41, 0x43}, 0, 1, 0, 101)},
                                {0x1206, untagged_segment({0x40, 0x43}, 0, 1, 0, 8)},
                                {0x0207, untagged_segment({0x41, 0x41}, 1, 1, 0, 27)},
                                {0x0207, {0x41, 0x43, 0}},
                                {0x0207, {}},
                                {0x1203, read_request_segment(0, kGoodStag, 8)},
                                {0x0100, read_request_segment(1, MemoryKey{8}, 8)},
                                {0x0102, read_request_segment(1, kGoodStag, 8), false}};
  IwarpBench bench;
  IwarpEnd& bystander = bench.add_end(2);
  bench.connect(bystander, bench.add_end(3));
  for (const Case& each : cases) {
    BOOST_TEST_CONTEXT("case " << &each - cases.data()) {
      IwarpEnd& end = bench.add_end(3);
      end.binding.peer_may_read = end.binding.peer_may_write = each.may_access;
      end.qp.post_receive(0, 100);
      HandMadePeer& peer = bench.call(end, kMpaRequest);
      Octets fpdu = peer.fpdu(each.ulpdu);
      fpdu.back() ^= each.code == 0x2002 ? 1 : 0;
      peer.socket->send(fpdu);
      peer.socket->send(peer.fpdu(good_write));
      bench.run(milliseconds(1));

      const std::vector<Octets> answers = peer.ulpdus();
      BOOST_REQUIRE(answers.size() == 1U);
      BOOST_TEST(std::ranges::equal(std::span(answers[0]).first(18),
                                    untagged_segment({0x41, 0x47}, 2, 1, 0, 0)));
      BOOST_TEST((answers[0].at(18) * 256U + answers[0].at(19)) == each.code);
      BOOST_TEST((peer.has_fin && end.error == ECONNABORTED && end.qp.state() == QpState::kError));
      BOOST_TEST((end.qp.bytes_written == 0 && end.qp.events.size() == 1));
      BOOST_TEST((end.qp.received.at(0).status ==
                  (each.code == 0x1205 ? WorkStatus::kLocalLength : WorkStatus::kFlushed)));
    }
  }
  bystander.qp.post(rdma_work(WorkOpcode::kRead, 0, 5000));
  bench.run();
  BOOST_TEST((bystander.qp.statuses() == std::vector{WorkStatus::kSuccess}));
}

BOOST_AUTO_TEST_CASE(a_responder_waits_for_the_first_fpdu_however_tcp_cuts_it) {
  IwarpBench bench;
  IwarpEnd& end = bench.add_end(3);
  end.qp.post(rdma_work(WorkOpcode::kSend, 0, 10));
  HandMadePeer& peer = bench.call(end, kMpaRequest);
  for (const std::uint8_t byte : peer.fpdu(tagged_segment({0xC1, 0x40}, kGoodStag, 0))) {
    BOOST_TEST((peer.ulpdus().empty() && end.qp.bytes_written == 0));
    peer.socket->send({&byte, 1});
    bench.run();
  }
  BOOST_TEST((peer.ulpdus().size() == 1 && end.qp.bytes_written == 8));
}

// Even if the program allows no reads.
BOOST_AUTO_TEST_CASE(an_empty_read_as_the_rtr_is_answered_and_lets_the_responder_send) {
  IwarpBench bench;
  IwarpEnd& end = bench.add_end(3);
  end.binding.inbound_reads = 0;
  end.binding.peer_may_read = false;
  end.qp.post(rdma_work(WorkOpcode::kSend, 0, 10));
  HandMadePeer& peer = bench.call(end, {"MPA ID Req Frame\x10\2\0\4\x80\0\x40\0", 24});
  BOOST_TEST(peer.ulpdus().empty());
  peer.socket->send(peer.fpdu(read_request_segment(1, MemoryKey{1}, 0)));
  bench.run(milliseconds(1));
  std::multiset<std::size_t> sizes;
  for (const Octets& ulpdu : peer.ulpdus()) {
    sizes.insert(ulpdu.size());
  }
  BOOST_TEST((sizes == std::multiset{wire::ddp::kTaggedBytes, wire::ddp::kUntaggedBytes + 10}));
  BOOST_TEST((!end.error && end.qp.statuses() == std::vector{WorkStatus::kSuccess}));
}

BOOST_AUTO_TEST_CASE(reads_beyond_the_ird_end_the_connection) {
  IwarpBench bench;
  HandMadePeer& peer = bench.call(bench.add_end(3), kMpaRequest);
  for (const std::uint32_t msn : {1, 2, 3}) {
    peer.socket->send(peer.fpdu(read_request_segment(msn, kGoodStag, 8)), msn < 3);
  }
  bench.run(milliseconds(1));
  const Octets last = peer.ulpdus().at(0);
  BOOST_TEST((last.at(1) == 0x47 && last.at(18) == 0x12 && last.at(19) == 0x02));
}

BOOST_AUTO_TEST_CASE(a_terminate_fails_the_request_that_it_names) {
  using enum WorkStatus;
  IwarpBench bench;
  for (const WorkOpcode opcode : {WorkOpcode::kWrite, WorkOpcode::kRead}) {
    for (const std::uint32_t length : {8, 3000, 300'000}) {
      IwarpEnd& from = bench.add_end(2);
      IwarpEnd& to = bench.add_end(3);
      bench.connect(from, to);
      from.qp.post(rdma_work(WorkOpcode::kWrite, 0, 8));
      from.qp.post(rdma_work(opcode, 0, length, 0, MemoryKey{8}));
      from.qp.post(rdma_work(WorkOpcode::kWrite, 0, 8));
      bench.run(milliseconds(1));
      BOOST_TEST((from.qp.statuses() == std::vector{kSuccess, kRemoteAccess, kFlushed}));
      BOOST_TEST((to.qp.events == std::vector{AsyncEvent::kQpAccessError}));
      BOOST_TEST((to.qp.bytes_written == 8 && from.error == ECONNABORTED));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_send_without_a_receive_ends_the_connection_at_once) {
  IwarpBench bench;
  IwarpEnd& from = bench.add_end(2);
  IwarpEnd& to = bench.add_end(3);
  bench.connect(from, to);
  to.qp.post_receive(0, 900'000);
  from.qp.post(rdma_work(WorkOpcode::kSend, 0, 900'000));
  bench.run_until([&] { return !from.qp.sent.empty(); });
  BOOST_TEST(to.qp.received.at(0).bytes == 900'000U);

  from.qp.post(rdma_work(WorkOpcode::kSend, 0, 900'000));
  bench.run(milliseconds(1));
  BOOST_TEST(
      (from.qp.statuses() == std::vector{WorkStatus::kSuccess, WorkStatus::kRemoteInvalidRequest}));
  BOOST_TEST((to.qp.events == std::vector{AsyncEvent::kQpInvalidRequest}));
}

BOOST_AUTO_TEST_CASE(the_rdma_overlay_changes_a_running_connection) {
  namespace tcb = regs::tcb;
  IwarpBench bench;
  for (const tcb::Update& update :
       {tcb::kInbWritePerm.becomes(0), tcb::kInbReadPerm.becomes(0), tcb::kRqMsn.becomes(9),
        tcb::kDdpRdmapVersion.becomes(0), tcb::kCrcEnable.becomes(0),
        tcb::kMarkerEnableRx.becomes(1), tcb::kMarkerEnableTx.becomes(1)}) {
    IwarpEnd& from = bench.add_end(2);
    IwarpEnd& to = bench.add_end(3);
    bench.connect(from, to);
    const auto converse = [&] {
      to.qp.post_receive(0, 1000);
      for (const WorkOpcode opcode : {WorkOpcode::kWrite, WorkOpcode::kSend, WorkOpcode::kRead}) {
        from.qp.post(rdma_work(opcode, 0, 100'000 / (opcode == WorkOpcode::kSend ? 100 : 1)));
      }
      bench.run(milliseconds(1));
    };
    converse();
    BOOST_TEST((from.qp.statuses() == std::vector(3, WorkStatus::kSuccess)));
    bench.tcp(3).set_tcb(to.mpa->tid().value(), update);
    bench.run();
    converse();
    BOOST_TEST((from.qp.state() == QpState::kError && to.qp.state() == QpState::kError));
  }
}

BOOST_AUTO_TEST_CASE(a_qp_binds_to_one_connection_only) {
  IwarpBench bench;
  IwarpEnd& from = bench.add_end(2);
  IwarpEnd& to = bench.add_end(3);
  bench.connect(from, to);
  IwarpEnd& second = bench.add_end(3);
  second.binding.qp = to.binding.qp;
  BOOST_TEST((bench.call(second, kMpaRequest).status == OffloadStatus::kReset));
  from.qp.post(rdma_work(WorkOpcode::kWrite, 0, 8));
  bench.run();
  BOOST_TEST(to.qp.bytes_written == 8U);
}

}  // namespace
}  // namespace verbena::platform
