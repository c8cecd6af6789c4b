#include <fstream>
#include <map>

#include "iwarp_bench.hpp"
#include "support/corpus.hpp"

namespace verbena::platform {
namespace {

BOOST_AUTO_TEST_CASE(mpa_makes_and_reads_the_fpdus_of_rfc_5044) {
  std::map<std::string, Octets> vectors;
  std::ifstream file(test::corpus_file("facts/crc-vectors.txt"));
  for (std::string line; std::getline(file, line);) {
    const std::size_t tab = line.find('\t');
    for (std::size_t at = tab + 1; line.starts_with("mpa") && at + 1 < line.size(); at += 2) {
      vectors[line.substr(0, tab)].push_back(
          static_cast<std::uint8_t>(std::stoi(line.substr(at, 2), nullptr, 16)));
    }
  }
  blocks::Crc32cModel crc;
  for (const auto& [name, position, msn] :
       {std::tuple{"mpa_fig5", 0U, 1U}, std::tuple{"mpa_fig6", 0x1ECU, 2U}}) {
    // A Send of 24 zeros.
    Octets ulpdu{0x41, 0x43};
    ulpdu.resize(wire::ddp::kUntaggedBytes + 24);
    wire::ddp::kMsn.set(ulpdu, msn);
    Octets made;
    chip::MpaFramer(&crc, true, position).frame(ulpdu, {}, made);
    BOOST_TEST(made == vectors.at(name));

    Octets room;
    const auto read = chip::MpaFramer(&crc, true, position).unframe(vectors.at(name), room).value();
    BOOST_TEST((!read.fault && read.bytes == made.size() && std::ranges::equal(read.ulpdu, ulpdu)));
  }
}

// At every position, an FPDU fits its segment, reads back only when whole, and shows a flipped bit.
BOOST_AUTO_TEST_CASE(fpdus_read_back_wherever_the_markers_fall) {
  blocks::Crc32cModel crc;
  std::mt19937 random(7);
  for (std::uint32_t position = 0; position < 8192; position += 4) {
    const bool markers = position % 3 != 0;
    const chip::MpaFramer start(&crc, markers, position);
    const auto segment = static_cast<std::uint32_t>(128 + random() % 2000);
    const std::uint32_t most = start.largest_ulpdu(segment);
    Octets ulpdu(random() % 2 == 0 ? most : random() % most);
    std::ranges::generate(ulpdu, [&] { return static_cast<std::uint8_t>(random()); });
    Octets fpdu;
    Octets room;
    const std::size_t split = ulpdu.size() / 3;
    chip::MpaFramer(start).frame(std::span(ulpdu).first(split), std::span(ulpdu).subspan(split),
                                 fpdu);
    BOOST_TEST((fpdu.size() <= segment && fpdu.size() % 4 == 0));
    BOOST_TEST(
        !chip::MpaFramer(start).unframe(std::span(fpdu).first(random() % fpdu.size()), room));
    const auto read = chip::MpaFramer(start).unframe(fpdu, room).value();
    BOOST_TEST((!read.fault && read.bytes == fpdu.size() && std::ranges::equal(read.ulpdu, ulpdu)));
    fpdu[random() % fpdu.size()] ^= static_cast<std::uint8_t>(1U << random() % 8);
    const auto damaged = chip::MpaFramer(start).unframe(fpdu, room);
    BOOST_TEST((!damaged || damaged->fault));
  }
}

BOOST_AUTO_TEST_CASE(a_marker_that_points_elsewhere_is_a_fault) {
  Octets fpdu;
  Octets room;
  chip::MpaFramer(nullptr, true, 500).frame(Octets(100), {}, fpdu);
  BOOST_TEST(fpdu[15] == 12);
  fpdu[15] = 16;
  const auto read = chip::MpaFramer(nullptr, true, 500).unframe(fpdu, room).value();
  BOOST_TEST((read.fault == wire::rdmap::Cause::kBadMarker));
}

BOOST_AUTO_TEST_CASE(a_malformed_mpa_request_is_reset) {
  using namespace std::string_literals;
  IwarpBench bench;
  for (const std::string& request :
       {"GET / HTTP/1.0\r\n"s, "MPA ID Rep Frame\x40\1\0\0"s, "MPA ID Req Frame\x40\3\0\0"s,
        "MPA ID Req Frame\x50\2\0\3abc"s, "MPA ID Req Frame\x40\1\2\1"s,
        "MPA ID Req Frame\x40\1\0\1ab"s}) {
    IwarpEnd& end = bench.add_end(3);
    const HandMadePeer& peer = bench.call(end, request);
    BOOST_TEST((end.error == EPROTO && !end.is_established));
    BOOST_TEST((peer.status == OffloadStatus::kReset && peer.heard.empty()));
  }
}

// RFC 6581, 6 and 9. The responder's program asks for an IRD and an ORD of 2.
BOOST_AUTO_TEST_CASE(a_request_of_revision_2_is_answered_in_kind) {
  using namespace std::string_literals;
  struct Case {
    std::string request;
    std::string reply;
    int ird;
    int ord;
  };
  const std::vector<Case> cases{
      // As siw asks by default: enhanced, without CRCs or an RTR. Then with private data.
      {"\x10\2\0\4\0\1\0\x08"s, "\x50\2\0\4\0\x08\0\1"s, 8, 1},
      {"\x10\2\0\6\0\x80\0\x80hi"s, "\x50\2\0\4\0\x10\0\2"s, 16, 2},
      // Peer to peer: a write or a read; only a read; only a Send; none, as A is clear.
      {"\x10\2\0\4\x80\2\xC0\2"s, "\x50\2\0\4\x80\2\x80\2"s, 2, 2},
      {"\x10\2\0\4\x80\2\x40\2"s, "\x50\2\0\4\x80\2\x40\2"s, 2, 2},
      {"\x10\2\0\4\xC0\2\0\2"s, "\x50\2\0\4\x80\2\x80\2"s, 2, 2},
      {"\x10\2\0\4\x40\2\xC0\2"s, "\x50\2\0\4\0\2\0\2"s, 2, 2},
      // Depths that are left to the programs.
      {"\x10\2\0\4\x3F\xFF\x3F\xFF"s, "\x50\2\0\4\x3F\xFF\x3F\xFF"s, 2, 2},
      // Not enhanced: S is clear, or is reserved.
      {"\x40\2\0\0"s, "\x40\2\0\0"s, 2, 2},
      {"\x50\1\0\0"s, "\x40\1\0\0"s, 2, 2}};
  IwarpBench bench;
  for (const Case& each : cases) {
    BOOST_TEST_CONTEXT("case " << &each - cases.data()) {
      IwarpEnd& end = bench.add_end(3);
      const HandMadePeer& peer = bench.call(end, "MPA ID Req Frame" + each.request);
      const std::string reply = "MPA ID Rep Frame" + each.reply;
      BOOST_TEST(peer.heard == Octets(reply.begin(), reply.end()));
      BOOST_TEST(end.is_established);
      BOOST_TEST(end.private_data == (each.request.ends_with("hi") ? "hi" : ""));
      const QpContext context =
          bench.platform.nic(bench.host(3).node).queue_pairs().context(Qpn{raw(end.binding.qp)});
      BOOST_TEST((context.max_reads_in == each.ird && context.max_reads_out == each.ord));
    }
  }
}

}  // namespace
}  // namespace verbena::platform
