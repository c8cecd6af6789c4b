// The offload card and its firmware, from the wire and from the host.

#include "verbena/rtl_models/nic/tcp/card/card.hpp"

#include "bench.hpp"
#include "verbena/host/driver/offload/offload_device.hpp"

namespace verbena::fuzz {
namespace {

namespace ip = wire::ipv4;
namespace ethernet = wire::ethernet;

constexpr Ipv4Address kCardAddress{0x0A00'0001};
constexpr LinkAddress kCardMac = ethernet::address_for(kCardAddress);

// A card on Ethernet, with only the lowest layer of its driver. The platform opens no TAP device.
struct BareCard {
  BareCard() {
    platform.power_on();
    queues.map_memory(memory);  // as address space 1
  }

  // Next hop 0 is the card itself.
  void restart(offload::EthernetUplink::FrameHandler far_end) {
    using namespace wire::cpl;
    platform.reset(scenario.offload.tap->host);
    run_for(platform, milliseconds(1));
    auto setup = request<uplink_setup::kBytes>(Opcode::kUplinkSetup, 0);
    uplink_setup::kAddress.set(setup, kCardAddress);
    queues.post(setup);
    auto hop = request<l2t_write_req::kBytes>(Opcode::kL2tWriteReq, 0);
    l2t_write_req::kAddress.set(hop, kCardMac);
    queues.post(hop);
    run_for(platform, microseconds(20));
    cable.set_far_end(std::move(far_end));
  }

  formats::Scenario scenario =
      two_hosts({"offload.tap.device=tap0", "offload.tap.address=10.0.0.1"});
  platform::Platform platform{scenario};
  offload::Card& card = platform.nic(scenario.offload.tap->host).card();
  platform::Hosts hosts{platform};
  driver::OffloadDevice& queues = *hosts.driver(scenario.offload.tap->host).device.offload();
  offload::EthernetUplink& cable = *platform.ethernet();
  std::shared_ptr<Memory> memory = std::make_shared<Memory>();
};

std::uint32_t checksum_of(wire::ConstBytes bytes, std::size_t sum = 0) {
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    sum += std::size_t{bytes[at]} << (at % 2 == 0 ? 8 : 0);
  }
  return static_cast<std::uint32_t>(UINT16_MAX - 1 - (sum + UINT16_MAX - 1) % UINT16_MAX);
}

// A fuzzer could guess neither checksums nor sequence numbers, so these count from the card's own.
void make_plausible(wire::Bytes packet, const offload::TcpSegment& heard) {
  namespace header = wire::tcp;
  if (packet.size() < offload::kIpAndTcpBytes) {
    return;
  }
  const wire::Bytes segment = packet.subspan(ip::kBytes);
  header::kSequence.set(
      segment, header::kSequence.get(segment) + heard.ack.value_or(offload::Sequence{}).value);
  header::kAcknowledgement.set(
      segment, header::kAcknowledgement.get(segment) + heard.sequence.value + heard.length());
  ip::kTotalBytes.set(packet, static_cast<std::uint32_t>(packet.size()));
  ip::kChecksum.set(packet, 0);
  ip::kChecksum.set(packet, checksum_of(packet.first(ip::kBytes)));
  header::kChecksum.set(segment, 0);
  // The two addresses lie just before the segment.
  header::kChecksum.set(
      segment, checksum_of(packet.subspan(ip::kSource.offset / 8), ip::kTcp + segment.size()));
}

}  // namespace

// Each piece is a byte that chooses a kind and a pause, and then an IPv4 packet, to be mended or
// not, or a request of the host's.
void tcp(std::string_view input) {
  constexpr unsigned kKinds = 3;
  auto& bench = bench_for<BareCard>(1000);
  offload::TcpSegment heard;
  bench.restart([&heard](wire::ConstBytes frame) {
    heard = offload::parse_segment(frame.subspan(ethernet::kBytes)).value_or(heard);
  });
  for (std::string_view piece : pieces_of(input)) {
    const std::uint8_t choice = take_byte(piece);
    std::vector<std::uint8_t> frame(ethernet::kBytes);
    ethernet::kDestination.set(frame, kCardMac);
    ethernet::kType.set(frame, EtherType::kIpv4);
    frame.insert(frame.end(), piece.begin(), piece.end());
    if (choice % kKinds == 0) {
      make_plausible(wire::Bytes(frame).subspan(ethernet::kBytes), heard);
    }
    if (choice % kKinds == 2) {
      bench.queues.post(octets(piece));
    } else {
      bench.cable.frame_arriving(frame);
    }
    run_for(bench.platform, microseconds(20) + pause_of(choice / kKinds));
  }
  bench.cable.set_far_end({});
}

// Each piece is a byte that chooses a pause, and a request. The cable loops back, so the card can
// connect to itself.
void cpl(std::string_view input) {
  auto& bench = bench_for<BareCard>(1000);
  int frames_left = 200;  // two ends that disagree may trade ACKs for ever
  bench.restart([&](wire::ConstBytes frame) {
    if (frames_left-- > 0) {
      bench.cable.frame_arriving(frame);
    }
  });
  for (std::string_view piece : pieces_of(input)) {
    const Picoseconds pause = pause_of(take_byte(piece));
    bench.queues.post(octets(piece));
    run_for(bench.platform, microseconds(20) + pause);
  }
  run_for(bench.platform, milliseconds(1));
  require(!bench.card.host().is_stalled(), "firmware finishes each request");
  bench.cable.set_far_end({});
}

}  // namespace verbena::fuzz
