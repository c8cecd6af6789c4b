// The card and its firmware, through CPL messages alone.

#include "verbena/rtl_models/nic/tcp/card/card.hpp"

#include <numeric>
#include <random>

#include "fabric.hpp"

namespace verbena::platform {
namespace {

namespace cpl = wire::cpl;
namespace tcb = regs::tcb;
using Cpl = cpl::Opcode;
using CplMessage = std::vector<std::uint8_t>;
using ListenPolicy = cpl::pass_open_req::Policy;

constexpr TcpPort kServicePort{80};
constexpr std::uint32_t kStid = 7;
constexpr std::uint32_t kNetwork = 0x0A00'0000;

struct FlatMemory final : HostMemory {
  bool read(std::uint64_t /*address*/, wire::Bytes /*data*/) override { return false; }
  bool write(std::uint64_t address, wire::ConstBytes data, Purpose /*purpose*/) override {
    std::ranges::copy(data, &bytes.at(address));
    return true;
  }
  CplMessage bytes = CplMessage(1 << 16);
};

// A test in the place of a host's driver. Next hop 0 is the other host.
struct CplHost {
  CplHost(Star& its_star, std::uint8_t number, std::uint8_t peer)
      : star(its_star),
        card(star.platform.nic(star.host(number).node).card()),
        queues(*star.device(star.host(number).node).offload()),
        address{kNetwork + number} {
    queues.set_response_handler(
        [this](wire::ConstBytes message) { inbox.emplace_back(message.begin(), message.end()); });
    auto setup = cpl::request<cpl::uplink_setup::kBytes>(Cpl::kUplinkSetup, 0);
    cpl::uplink_setup::kAddress.set(setup, address);
    cpl::uplink_setup::kPort.set(setup, PortNumber{1});
    cpl::uplink_setup::kMtu.set(setup, Mtu::k2048);
    cpl::uplink_setup::kPKey.set(setup, kDefaultPKey);
    post(setup);
    auto hop = cpl::request<cpl::l2t_write_req::kBytes>(Cpl::kL2tWriteReq, 0);
    cpl::l2t_write_req::kAddress.set(
        hop, wire::ipoib::Hop{star.lid(star.host(peer)), wire::ipoib::kQp}.address());
    post(hop);
  }

  void post(wire::ConstBytes request) {
    queues.post(request);
    star.run();
  }
  void post(Cpl opcode, std::uint32_t id) { post(cpl::request<32>(opcode, id)); }

  // The oldest message, which must be of this kind.
  CplMessage next(Cpl opcode) {
    BOOST_REQUIRE(!inbox.empty());
    CplMessage message = std::move(inbox.front());
    inbox.pop_front();
    BOOST_REQUIRE_EQUAL(int{raw(cpl::kOpcode.get(message))}, int{raw(opcode)});
    return message;
  }

  static CplMessage opening(Cpl opcode, std::uint32_t id, bool places = false) {
    const auto start = cpl::request<cpl::act_open_req::kBytes>(opcode, id);
    CplMessage request(start.begin(), start.end());
    cpl::opt0::kMtuIndex.set(request, 15);
    cpl::opt0::kReceiveKibibytes.set(request, 60);
    cpl::opt0::kUlpMode.set(request, places ? 5 : 0);
    return request;
  }

  OffloadStatus listen(ListenPolicy policy) {
    CplMessage request = opening(Cpl::kPassOpenReq, kStid);
    cpl::pass_open_req::kTuple.set(request, {.local_port = kServicePort});
    cpl::pass_open_req::kPolicy.set(request, policy);
    post(request);
    return cpl::open_rpl::kStatus.get(next(Cpl::kPassOpenRpl));
  }

  CplMessage open_request(Ipv4Address peer, std::uint32_t atid) const {
    CplMessage request = opening(Cpl::kActOpenReq, atid);
    cpl::act_open_req::kTuple.set(
        request, {address, peer, static_cast<TcpPort>(atid % 50'000 + 1000), kServicePort});
    return request;
  }

  void send(std::uint32_t tid, wire::ConstBytes data) {
    CplMessage request(cpl::tx_data::kBytes);
    cpl::wr::kOp.set(request, cpl::wr::Op::kTxData);
    cpl::wr::kTid.set(request, tid);
    cpl::tx_data::kLength.set(request, static_cast<std::uint32_t>(data.size()));
    std::ranges::copy(data, std::back_inserter(request));
    post(request);
  }

  CplMessage received() {
    CplMessage data;
    while (!inbox.empty()) {
      const CplMessage message = next(Cpl::kRxData);
      data.insert(data.end(), message.begin() + cpl::rx_data::kBytes, message.end());
    }
    return data;
  }

  void set(std::uint32_t tid, tcb::Field field, std::uint32_t value) {
    auto request = cpl::request<cpl::set_tcb_field::kBytes>(Cpl::kSetTcbField, tid);
    cpl::set_tcb_field::kNoReply.set(request, true);
    cpl::set_tcb_field::kWord.set(request, field.word());
    cpl::set_tcb_field::kMask.set(request, field.becomes(value).mask);
    cpl::set_tcb_field::kValue.set(request, field.becomes(value).value);
    post(request);
  }

  std::uint32_t get(std::uint32_t tid, tcb::Field field) {
    post(Cpl::kGetTcb, tid);
    const CplMessage reply = next(Cpl::kGetTcbRpl);
    tcb::Words words{};
    for (unsigned number = 0; number < words.size(); ++number) {
      words[number] = cpl::get_tcb_rpl::word(number).get(reply);
    }
    return field.get(words);
  }

  Star& star;
  offload::Card& card;
  driver::OffloadDevice& queues;
  Ipv4Address address;
  std::deque<CplMessage> inbox;
};

struct TwoCards {
  struct Tids {
    std::uint32_t client;
    std::uint32_t server;
  };

  static Star& up(Star& star) {
    star.manager.bring_up();
    return star;
  }

  Tids connect(bool places = false) {
    client.post(client.open_request(server.address, ++atid));
    const std::uint32_t tid = cpl::kId.get(server.next(Cpl::kPassAcceptReq));
    server.post(CplHost::opening(Cpl::kPassAcceptRpl, tid, places));
    BOOST_TEST(cpl::establish::kHostId.get(server.next(Cpl::kPassEstablish)) == kStid);
    const CplMessage established = client.next(Cpl::kActEstablish);
    BOOST_TEST(cpl::establish::kHostId.get(established) == atid);
    return {cpl::kId.get(established), tid};
  }

  OffloadStatus refusal() { return cpl::open_rpl::kStatus.get(client.next(Cpl::kActOpenRpl)); }

  static CplMessage pattern(std::size_t size) {
    CplMessage data(size);
    std::ranges::generate(data,
                          std::independent_bits_engine<std::minstd_rand, 8, std::size_t>(size));
    return data;
  }

  bool carries_data(Tids tids) {
    client.send(tids.client, pattern(5000));
    client.inbox.clear();
    return server.received() == pattern(5000);
  }

  // A buffer of 5 pages that lie backwards in memory, from byte 100 of the first.
  void write_pods(std::uint32_t tid, std::uint32_t tag, std::uint64_t base) {
    using namespace cpl::page_pod;
    CplMessage request(cpl::ulp_mem_write::kBytes + 2 * kBytes);
    cpl::wr::kOp.set(request, cpl::wr::Op::kBypass);
    cpl::ulp_mem_write::kCommand.set(request, cpl::ulp_mem_write::kWrite);
    cpl::ulp_mem_write::kAddress.set(request, (tag >> kColourBits) * 2);
    for (unsigned page = 0; page < 5; ++page) {
      const wire::Bytes pod =
          wire::Bytes(request).subspan(cpl::ulp_mem_write::kBytes + page / kPages * kBytes);
      kValid.set(pod, true);
      kTid.set(pod, tid);
      kTag.set(pod, tag);
      kLength.set(pod, 20'000);
      kPageOffset.set(pod, 100);
      kSpace.set(pod, raw(space));
      kPage[page % kPages].set(pod, base + std::uint64_t{4 - page} * 4096);
    }
    server.post(request);
  }

  CplMessage buffer_at(std::uint64_t base, std::size_t size) const {
    CplMessage data;
    for (std::size_t at = 100; at < size + 100; ++at) {
      data.push_back(memory->bytes[base + (4 - at / 4096) * 4096 + at % 4096]);
    }
    return data;
  }

  Star star;
  CplHost client{up(star), 2, 3};
  CplHost server{star, 3, 2};
  std::uint32_t atid = 0;
  std::shared_ptr<FlatMemory> memory = std::make_shared<FlatMemory>();
  AddressSpace space = server.queues.map_memory(memory);
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_connection_opens_carries_data_and_closes, TwoCards) {
  server.listen(ListenPolicy::kAsk);
  const Tids tids = connect();
  BOOST_TEST(client.get(tids.client, tcb::kTState) == raw(tcb::State::kEstablished));

  // The window is 60 KiB until the host returns credits.
  const CplMessage sent = pattern(100'000);
  client.send(tids.client, sent);
  client.post(Cpl::kCloseConReq, tids.client);
  CplMessage got = server.received();
  BOOST_TEST((got.size() > 59'000 && got.size() <= 61'440));
  auto credits = cpl::request<cpl::rx_data_ack::kBytes>(Cpl::kRxDataAck, tids.server);
  cpl::rx_data_ack::kCredits.set(credits, 60 * 1024);
  server.post(credits);
  BOOST_TEST((cpl::kOpcode.get(server.inbox.back()) == Cpl::kPeerClose));
  server.inbox.pop_back();
  std::ranges::copy(server.received(), std::back_inserter(got));
  BOOST_TEST((got == sent));

  std::size_t acknowledged = 0;
  while (client.inbox.size() > 1) {
    acknowledged += cpl::tx_dma_ack::kCredits.get(client.next(Cpl::kTxDmaAck));
  }
  BOOST_TEST(acknowledged == sent.size());
  client.next(Cpl::kCloseConRpl);
  server.post(Cpl::kCloseConReq, tids.server);
  server.next(Cpl::kCloseConRpl);
  client.next(Cpl::kPeerClose);
  client.post(Cpl::kTidRelease, tids.client);
  server.post(Cpl::kTidRelease, tids.server);
  server.post(Cpl::kCloseListsrvReq, kStid);
  star.run(milliseconds(200));
  BOOST_TEST((client.card.tcp().in_use().empty() && server.card.tcp().in_use().empty()));
}

BOOST_FIXTURE_TEST_CASE(a_listener_follows_its_policy, TwoCards) {
  const auto dial = [&] { client.post(client.open_request(server.address, ++atid)); };
  const auto listen_again = [&](ListenPolicy policy) {
    server.post(Cpl::kCloseListsrvReq, kStid);
    server.next(Cpl::kCloseListsrvRpl);
    BOOST_TEST((server.listen(policy) == OffloadStatus::kNone));
  };
  dial();
  BOOST_TEST((refusal() == OffloadStatus::kReset));

  server.listen(ListenPolicy::kAsk);
  BOOST_TEST((server.listen(ListenPolicy::kAsk) == OffloadStatus::kExists));
  dial();
  CplMessage answer =
      CplHost::opening(Cpl::kPassAcceptRpl, cpl::kId.get(server.next(Cpl::kPassAcceptReq)));
  cpl::pass_accept_rpl::kReject.set(answer, true);
  server.post(answer);
  BOOST_TEST((refusal() == OffloadStatus::kReset));

  listen_again(ListenPolicy::kDeny);
  dial();
  BOOST_TEST((refusal() == OffloadStatus::kReset));

  listen_again(ListenPolicy::kAuto);
  dial();
  const Tids tids{cpl::kId.get(client.next(Cpl::kActEstablish)),
                  cpl::kId.get(server.next(Cpl::kPassEstablish))};
  BOOST_TEST(carries_data(tids));

  client.post(Cpl::kAbortReq, tids.client);
  client.next(Cpl::kAbortRplRss);
  BOOST_TEST(
      (cpl::abort_rss::kStatus.get(server.next(Cpl::kAbortReqRss)) == OffloadStatus::kReset));
}

BOOST_FIXTURE_TEST_CASE(placed_data_fills_both_buffers_and_the_fin_waits_behind_it, TwoCards) {
  constexpr std::uint32_t kTag0 = 10 << 6 | 1;
  constexpr std::uint32_t kTag1 = 12 << 6 | 2;
  server.listen(ListenPolicy::kAsk);
  const Tids tids = connect(true);
  const CplMessage sent = pattern(30'000);
  client.send(tids.client, sent);
  client.post(Cpl::kCloseConReq, tids.client);
  BOOST_TEST(server.inbox.empty());

  write_pods(tids.server, kTag0, 0);
  write_pods(tids.server, kTag1, 0x8000);
  server.set(tids.server, tcb::kRxDdpBuf0Tag, kTag0);
  server.set(tids.server, tcb::kRxDdpBuf0Len, 20'000);
  server.set(tids.server, tcb::kRxDdpBuf1Tag, kTag1);
  server.set(tids.server, tcb::kRxDdpBuf1Len, 20'000);
  server.set(tids.server, tcb::kDdpPushDisable1, 1);
  for (const unsigned buffer : {0, 1}) {
    server.set(tids.server, buffer == 0 ? tcb::kDdpBuf0Valid : tcb::kDdpBuf1Valid, 1);
    const CplMessage placed = server.next(Cpl::kRxDataDdp);
    BOOST_TEST(cpl::rx_data_ddp::kReport.buffer().get(placed) == buffer);
    BOOST_TEST(cpl::rx_data_ddp::kReport.complete().get(placed) == (buffer == 0));
    BOOST_TEST(server.inbox.size() == buffer);
  }
  server.next(Cpl::kPeerClose);
  BOOST_TEST(server.get(tids.server, tcb::kRxDdpBuf1Offset) == 10'000U);
  CplMessage got = buffer_at(0, 20'000);
  std::ranges::copy(buffer_at(0x8000, 10'000), std::back_inserter(got));
  BOOST_TEST((got == sent));
}

BOOST_FIXTURE_TEST_CASE(a_stale_tag_places_nothing_and_ends_its_connection, TwoCards) {
  server.listen(ListenPolicy::kAsk);
  const Tids bystander = connect();
  const Tids tids = connect(true);
  write_pods(tids.server, 10 << 6 | 1, 0);
  server.set(tids.server, tcb::kRxDdpBuf0Tag, 10 << 6 | 2);
  server.set(tids.server, tcb::kRxDdpBuf0Len, 20'000);
  server.set(tids.server, tcb::kDdpBuf0Valid, 1);
  client.send(tids.client, pattern(100));
  BOOST_TEST((cpl::abort_rss::kStatus.get(server.next(Cpl::kAbortReqRss)) ==
              OffloadStatus::kGeneralError));
  BOOST_TEST((memory->bytes == FlatMemory().bytes));
  BOOST_TEST(carries_data(bystander));
}

BOOST_FIXTURE_TEST_CASE(a_malformed_request_ends_only_its_connection, TwoCards) {
  server.listen(ListenPolicy::kAsk);
  const Tids bystander = connect();
  const auto cut_short = [](Cpl opcode) {
    return [opcode](std::uint32_t tid) {
      const auto request = cpl::request<cpl::wr::kBytesWithCpl>(opcode, tid);
      return CplMessage(request.begin(), request.end());
    };
  };
  const auto work_request = [](cpl::wr::Op op, std::size_t size) {
    return [op, size](std::uint32_t tid) {
      CplMessage request(size);
      cpl::wr::kOp.set(request, op);
      cpl::wr::kTid.set(request, tid);
      return request;
    };
  };
  const std::vector<std::function<CplMessage(std::uint32_t)>> faults{
      cut_short(Cpl::kSetTcbField),
      cut_short(Cpl::kGetTcb),
      cut_short(Cpl::kCloseConReq),
      cut_short(Cpl::kAbortReq),
      cut_short(Cpl::kRxDataAck),
      cut_short(Cpl{0x7F}),
      [](std::uint32_t tid) { return CplHost::opening(Cpl::kPassAcceptRpl, tid); },
      work_request(cpl::wr::Op::kTxData, 30),    // its length says 0
      work_request(cpl::wr::Op::kRdmaInit, 72),  // for no QP
      work_request(cpl::wr::Op{0x77}, 64)};
  for (const auto& fault : faults) {
    const Tids tids = connect();
    client.post(fault(tids.client));
    const CplMessage notice = client.next(Cpl::kAbortReqRss);
    BOOST_TEST(cpl::kId.get(notice) == tids.client);
    BOOST_TEST((cpl::abort_rss::kStatus.get(notice) == OffloadStatus::kGeneralError));
    BOOST_TEST(cpl::kId.get(server.next(Cpl::kAbortReqRss)) == tids.server);
  }

  // Noise that names other TIDs, and does not move the uplink or a next hop.
  std::independent_bits_engine<std::mt19937, 16, unsigned> random(1);
  for (unsigned round = 0; round < 2000; ++round) {
    CplMessage noise = pattern(12 + random() % 80);
    cpl::wr::kOp.set(noise, static_cast<cpl::wr::Op>(random() % 18));
    cpl::wr::kOpcode.set(noise, static_cast<Cpl>(random() % 16));
    cpl::wr::kTid.set(noise, bystander.client + 1 + random() % 20);
    cpl::wr::kId.set(noise, bystander.client + 1 + random() % 20);
    client.queues.post(wire::ConstBytes(noise).first(random() % (noise.size() + 1)));
  }
  star.run(milliseconds(10));
  server.inbox.clear();
  BOOST_TEST(!star.platform.failure());
  BOOST_TEST(carries_data(bystander));
}

BOOST_FIXTURE_TEST_CASE(a_full_tcb_memory_refuses_new_connections_and_keeps_the_old, TwoCards) {
  server.listen(ListenPolicy::kAsk);
  const Tids old = connect();
  // Nobody has these addresses, so the attempts last.
  for (std::uint32_t number = 0; number <= cpl::kTids - 2; ++number) {
    server.queues.post(server.open_request(Ipv4Address{kNetwork + 1000 + number}, number));
  }
  star.run(milliseconds(100));
  BOOST_TEST(server.card.tcp().in_use().size() == cpl::kTids);
  BOOST_TEST(
      (cpl::open_rpl::kStatus.get(server.next(Cpl::kActOpenRpl)) == OffloadStatus::kTcamFull));
  client.post(client.open_request(server.address, ++atid));
  BOOST_TEST((refusal() == OffloadStatus::kReset));
  BOOST_TEST(carries_data(old));
}

}  // namespace verbena::platform
