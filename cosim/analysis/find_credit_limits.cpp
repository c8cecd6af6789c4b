#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "verbena/cosim/analysis/findings.hpp"
#include "verbena/cosim/formats/cable_reader.hpp"
#include "verbena/cosim/report/wording.hpp"
#include "verbena/firmware/wire/headers.hpp"

namespace verbena::platform {
namespace {

// The arithmetic of one direction of a link, for the packets that it carried.
struct CreditLoop {
  PortRef sender;
  PortRef receiver;
  Picoseconds cable;
  double share = 1;  // of the link's rate that the credits allow
  double buffer_bytes = 0;
  double needed_bytes = 0;
  bool is_beyond_credits = false;  // no buffer would do, as FCCL cannot grant so much
};

Picoseconds time_to_host(const formats::Hardware& adapter, std::uint32_t bytes) {
  const std::optional<BitRate> rate = adapter.nics.pcie_rate();
  return rate ? rate->time_for(bytes) : Picoseconds{};
}

// A packet's credits come back after it has crossed the cable, left the receiver's buffer, and a
// flow-control packet has crossed the cable again.
CreditLoop credit_loop(const Platform& platform, const report::PortResult& result,
                       PortRef receiver) {
  const formats::Scenario& scenario = platform.scenario();
  const formats::Hardware& far = scenario.hardware_of(receiver.node);
  const bool to_switch = scenario.topology[receiver.node].is_switch();
  const auto packet = static_cast<std::uint32_t>(result.bytes / result.packets);
  const double packet_ns =
      platform.port(result.port).phy().usable_rate(result.rate).time_for(packet).in_nanoseconds();

  CreditLoop loop{result.port, receiver, scenario.fabric.delay_of(result.port)};
  const double crossings_ns =
      (loop.cable * 2 + scenario.hardware_of(result.port.node).phy_latency).in_nanoseconds();
  const double held_ns =
      packet_ns +
      (to_switch ? far.switches.latency : std::max(far.phy_latency, time_to_host(far, packet)))
          .in_nanoseconds();
  const double blocks = raw(blocks_for(packet));
  const auto busy_vls = static_cast<double>(std::max<std::ptrdiff_t>(
      1, std::ranges::count_if(result.vl_bytes,
                               [&](std::uint64_t bytes) { return bytes > result.bytes / 20; })));
  const double buffer =
      to_switch ? raw(far.switches.buffer_per_vl) + raw(far.switches.shared_buffer) / busy_vls
                : raw(far.nics.buffer_per_vl);
  const double by_buffer = std::floor(buffer / blocks) * packet_ns / (crossings_ns + held_ns);
  // FCCL runs at most kMaxCredits ahead of what has arrived, whatever waits in the buffer.
  const double by_credits = std::floor(wire::flow_control::kMaxCredits / blocks) * packet_ns /
                            (crossings_ns + far.phy_latency.in_nanoseconds() + packet_ns);
  loop.share = std::min(by_buffer, by_credits) * busy_vls;
  loop.buffer_bytes = buffer * kBlockBytes;
  loop.needed_bytes =
      std::ceil((crossings_ns + held_ns) / packet_ns / busy_vls + 1) * blocks * kBlockBytes;
  loop.is_beyond_credits = by_credits * busy_vls < 1;
  return loop;
}

std::string remedy(const formats::Topology& topology, const CreditLoop& loop) {
  if (loop.is_beyond_credits) {
    return "No buffer is enough, as a VL's credits end at 128 KiB: shorten the cable, or spread "
           "the "
           "traffic over more VLs.";
  }
  return fmt::format("It needs {}.buffer_per_vl = \"{:.0f}KiB\".",
                     topology[loop.receiver.node].is_switch() ? "switch" : "nic",
                     std::ceil(loop.needed_bytes / 1024));
}

}  // namespace

Findings find_credit_limits(const Platform& platform, std::span<const report::PortResult> ports) {
  constexpr double kWorthTelling = 0.97;
  // A port that carried much less than its credits allow was held up by something else.
  constexpr double kNearTheLimit = 0.85;
  std::vector<CreditLoop> limited;
  for (const report::PortResult& result : ports) {
    const std::optional<PortRef> peer = platform.topology()[result.port].peer;
    if (!peer || result.packets == 0 || result.stalled < 1 - kWorthTelling) {
      continue;
    }
    const CreditLoop loop = credit_loop(platform, result, *peer);
    if (loop.share < kWorthTelling && result.utilisation > kNearTheLimit * loop.share) {
      limited.push_back(loop);
    }
  }
  if (limited.empty()) {
    return {};
  }
  std::ranges::stable_sort(limited, {}, &CreditLoop::share);
  const CreditLoop& worst = limited.front();
  const formats::Topology& topology = platform.topology();
  report::Finding finding{
      .kind = "credit-limited",
      .text = fmt::format("The link from {} to {} can carry only {} of its rate: a buffer of "
                          "{:.0f} KiB is too small "
                          "for its credits' round trip over {:.0f} m of cable. {}",
                          topology.port_name(worst.sender), topology.port_name(worst.receiver),
                          report::percent(worst.share), worst.buffer_bytes / 1024,
                          worst.cable.in_nanoseconds() / formats::kDelayOfAMetre.in_nanoseconds(),
                          remedy(topology, worst))};
  if (limited.size() > 1) {
    finding.text +=
        fmt::format(" Credits also limit {}.", report::counted(limited.size() - 1, "other link"));
  }
  for (const CreditLoop& loop : limited) {
    finding.ports.push_back(loop.sender);
  }
  return {finding};
}

}  // namespace verbena::platform
