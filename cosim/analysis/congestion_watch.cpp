#include "verbena/cosim/analysis/congestion_watch.hpp"

#include <algorithm>

#include "verbena/host/workload/random.hpp"

namespace verbena::platform {
namespace {

// A look costs about as much as simulating a third of a microsecond of a saturated fabric.
constexpr Picoseconds kShortestGap = microseconds(8);
constexpr std::int64_t kLooksInARun = 256;
// Where the end is not known, gaps grow with the time that has passed.
constexpr std::int64_t kLooksInAnEndlessRun = 32;
// IPoIB, IP and TCP with all its options.
constexpr std::uint32_t kLargestBareAck = 4 + 20 + 60;

}  // namespace

std::optional<CongestionWatch::FlowIndex> CongestionWatch::Root::chief_flow() const {
  const auto chief =
      std::ranges::max_element(queued_bytes, {}, [](const auto& entry) { return entry.second; });
  return chief == queued_bytes.end() ? std::nullopt : std::optional(chief->first);
}

CongestionWatch::CongestionWatch(Platform& platform, const Flows& flows, Picoseconds from,
                                 Picoseconds until)
    : platform_(platform),
      flows_(flows),
      snapshot_(platform),
      from_(from),
      until_(until),
      last_look_(from) {
  for (FlowIndex index = 0; const Flows::Flow& flow : flows.all()) {
    if (traffic::is_offloaded(flow.spec.profile.transport)) {
      std::ranges::sort(offloaded_receivers_[index] = flow.lids);
      for (const Flows::Sender& sender : flow.senders) {
        offloaded_flows_.emplace(platform.peek<regs::port::Address>(sender.port).lid, index);
      }
    }
    ++index;
  }
  schedule();
}

// Gaps vary by a quarter either way, so as not to beat with a timer of the fabric's.
void CongestionWatch::schedule() {
  const std::int64_t gap =
      std::max(kShortestGap.count, until_ < kNever ? (until_ - from_).count / kLooksInARun
                                                   : time_watched().count / kLooksInAnEndlessRun);
  const auto jitter = static_cast<std::int64_t>(traffic::Random::mix(looks_ + 1) % (gap / 2));
  due_ = last_look_ + Picoseconds{gap - gap / 4 + jitter};
}

void CongestionWatch::look() {
  ++looks_;
  const std::span<const Lane> lanes = snapshot_.take();
  note_roots(lanes);
  for (const Lane& lane : lanes) {
    if (lane.root != nullptr) {
      note_victims(lane, lane.root->port);
    } else if (const auto fed = marking_root_fed_.find(lane.port); fed != marking_root_fed_.end()) {
      note_victims(lane, fed->second);
    }
  }
  last_look_ = due_;
  schedule();
}

std::optional<CongestionWatch::FlowIndex> CongestionWatch::flow_of(
    const sim::Packet& packet) const {
  if (!packet.carries_data()) {
    return std::nullopt;
  }
  if (packet.tag != kNoTag) {
    return packet.payload_bytes > 0
               ? std::optional<FlowIndex>(&flows_.flow_of(packet.tag) - flows_.all().data())
               : std::nullopt;
  }
  if (packet.source_qp == wire::ipoib::kQp && packet.payload_bytes > kLargestBareAck) {
    for (auto [flow, end] = offloaded_flows_.equal_range(packet.slid); flow != end; ++flow) {
      if (std::ranges::binary_search(offloaded_receivers_.at(flow->second), packet.dlid)) {
        return flow->second;
      }
    }
  }
  return std::nullopt;
}

void CongestionWatch::note_roots(std::span<const Lane> lanes) {
  std::vector<std::size_t> held_up(lanes.size());
  for (const Lane& lane : lanes) {
    if (lane.root != nullptr) {
      ++held_up[lane.root - lanes.data()];
    }
  }
  std::map<PortRef, std::size_t> held_by_port;
  for (std::size_t index = 0; index < lanes.size(); ++index) {
    const Lane& lane = lanes[index];
    if (held_up[index] > 0) {
      held_by_port[lane.port] += held_up[index];
    }
    if (held_up[index] > 0 || (lane.marks && !lane.blocked)) {
      note_traffic(lane);
    }
  }
  const Picoseconds gap = due_ - last_look_;
  for (const auto& [port, held] : held_by_port) {
    Root& root = roots_[port];
    root.pressing += gap;
    root.port_time_ns += gap.in_nanoseconds() * static_cast<double>(held);
    root.most_held = std::max(root.most_held, held);
  }
}

void CongestionWatch::note_traffic(const Lane& lane) {
  Root& root = roots_[lane.port];
  lane.queue->for_each([&](const sim::Packet& packet) {
    if (raw(packet.dlid) >= root.destinations.size()) {
      root.destinations.resize(raw(packet.dlid) + 1U);
    }
    root.destinations[raw(packet.dlid)] = true;
    if (const auto flow = flow_of(packet)) {
      root.queued_bytes[*flow] += packet.bytes;
    }
  });
  for (const sim::Packet* head = &lane.queue->front(); head != nullptr; head = head->next_input) {
    root.inputs.set(head->input);
    const auto feeder = lane.marks && head->hold.port != nullptr
                            ? platform_.peer({lane.port.node, static_cast<PortNumber>(head->input)})
                            : std::nullopt;
    if (feeder && platform_.topology()[feeder->node].is_switch()) {
      marking_root_fed_[*feeder] = lane.port;
    }
  }
}

// The head of each input's queue stands for those behind it.
void CongestionWatch::note_victims(const Lane& lane, PortRef root_port) {
  const Root& root = roots_.at(root_port);
  const std::optional<FlowIndex> culprit = root.chief_flow();
  const Picoseconds gap = due_ - last_look_;
  for (const sim::Packet* head = &lane.queue->front(); head != nullptr; head = head->next_input) {
    const auto flow = root.leads_to(head->dlid) ? std::nullopt : flow_of(*head);
    // Senders that spread their packets over all receivers are not their own victims.
    if (!flow || (flow == culprit &&
                  !traffic::has_fixed_partner(flows_.all()[*flow].spec.profile.pattern))) {
      continue;
    }
    Harm& harm = waits_[*flow].by_root[root_port];
    if (const unsigned hops = std::max(lane.hops_to_root, 1U); hops < harm.hops_to_root) {
      harm.where = lane.port;
      harm.hops_to_root = hops;
    }
    SenderWaits& sender = waits_[*flow].senders[head->slid];
    if (Wait& wait = lane.blocked ? sender.blocked : sender.queued; wait.last_look != looks_) {
      wait = {wait.time + gap, wait.looks + 1, looks_};
      (lane.blocked ? harm.blocked : harm.queued) += gap;
    }
  }
}

}  // namespace verbena::platform
