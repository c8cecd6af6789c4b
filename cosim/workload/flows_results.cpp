// What the flows delivered.

#include <algorithm>
#include <numeric>
#include <utility>

#include "verbena/cosim/workload/flows.hpp"
#include "verbena/cosim/workload/socket_flows.hpp"

namespace verbena::platform {
namespace {

double total_gbps(const std::vector<report::HostGoodput>& hosts) {
  return std::transform_reduce(hosts.begin(), hosts.end(), 0.0, std::plus(),
                               std::mem_fn(&report::HostGoodput::gbps));
}

void scale_to(std::vector<report::HostGoodput>& hosts, double gbps) {
  if (const double total = total_gbps(hosts); total > gbps) {
    for (report::HostGoodput& host : hosts) {
      host.gbps *= gbps / total;
    }
  }
}

}  // namespace

// A packet counts only if all of it came in the measured time.
void Flows::Receiver::packet_delivered(const chip::Delivery& delivery) {
  if (raw(delivery.tag) >= flows.sources_.size()) {
    return;  // a program or a user's module has sent it
  }
  Source& source = flows.sources_[raw(delivery.tag)];
  Flow& flow = flows.flows_[source.flow];
  source.stall_watch.packet_delivered(delivery.ended);
  flow.last_delivery =
      flow.last_delivery == kNever ? delivery.ended : std::max(flow.last_delivery, delivery.ended);
  flow.all_bytes += delivery.bytes;
  flow.all_latency_ns += delivery.latency.value_or(Picoseconds{}).in_nanoseconds();
  if (delivery.began < flows.measure_from_ || delivery.ended > flows.measure_until_) {
    return;
  }
  source.bytes_delivered += delivery.bytes;
  source.wire_bytes += delivery.wire_bytes;
  wire_bytes += delivery.wire_bytes;
  flow.bytes_delivered += delivery.bytes;
  bytes_by_flow[source.flow] += delivery.bytes;
  if (delivery.latency) {
    flow.latency.add(*delivery.latency);
  }
  if (delivery.began < flows.bin_start_) {
    flows.on_straddling_packet_(source.flow, delivery);
  }
}

void Flows::Receiver::message_received(const chip::ReceivedMessage& message) {
  if (raw(message.tag) >= flows.sources_.size()) {
    return;
  }
  const std::size_t index = flows.sources_[raw(message.tag)].flow;
  Flow& flow = flows.flows_[index];
  if (flow.spec.carries_job) {
    return flows.jobs_.at(index)(static_cast<NodeIndex>(this - flows.receivers_.data()), message);
  }
  ++flow.messages_received;
  const Picoseconds now = flows.platform_.calendar().now();
  if (now >= flows.measure_from_ && now <= flows.measure_until_) {
    flow.message_latency.add(message.latency);
  }
}

void Flows::note_loss(const sim::Packet& packet, std::set<std::size_t>& flows) {
  const auto note = [&](TrafficTag tag) {
    sources_[raw(tag)].stall_watch.packet_lost(platform_.calendar().now());
    flows_[sources_[raw(tag)].flow].has_losses = true;
    flows.insert(sources_[raw(tag)].flow);
  };
  if (raw(packet.tag) < sources_.size()) {
    return note(packet.tag);
  }
  for (auto [entry, end] = offloaded_sources_.equal_range(packet.slid); entry != end; ++entry) {
    if (flow_of(entry->second).host_at.contains(packet.dlid)) {
      note(entry->second);
    }
  }
}

Picoseconds Flows::next_message_due(const Flow& flow) const {
  Picoseconds due = kNever;
  for (std::size_t sender = 0; sender < flow.senders.size(); ++sender) {
    due = std::min(due, sources_[raw(flow.first_tag) + sender].message_due);
  }
  return due;
}

Flows::Progress Flows::progress(const Flow& flow) const {
  const Picoseconds now = platform_.calendar().now();
  Progress progress;
  double drawn = 0;
  double in_all = 0;
  for (std::size_t index = 0; index < flow.senders.size(); ++index) {
    const Source& source = sources_[raw(flow.first_tag) + index];
    const traffic::Application& application = source.application;
    drawn += static_cast<double>(application.messages_drawn());
    in_all += static_cast<double>(application.messages_in_all().value_or(0));
    if (source.message_due != kNever) {
      progress.has_ended = false;
      progress.latest_post = std::max(progress.latest_post, source.message_due);
      progress.backlog_bytes +=
          application.messages_drawn() > 0 ? application.backlog_bytes(now) : 0;
    }
    if (!source.sender) {
      progress.due += application.messages_drawn();
      progress.has_ended =
          progress.has_ended && sockets_->sender(source.flow, source.host).is_idle();
      continue;
    }
    const ChannelSender& sender = *source.sender;
    progress.has_ended = progress.has_ended && sender.messages_sent() + sender.messages_failed() ==
                                                   sender.messages_posted();
    // A member that sends to its group gets no copy.
    const bool is_member =
        flow.group != kNoLid &&
        flow.host_at.contains(platform_.peek<regs::port::Address>(flow.senders[index].port).lid);
    const std::size_t copies = flow.group != kNoLid ? flow.lids.size() - (is_member ? 1 : 0) : 1;
    progress.due += sender.messages_posted() * copies;
  }
  progress.share_drawn = in_all > 0 ? drawn / in_all : 1;
  return progress;
}

std::optional<Picoseconds> Flows::finished_at(const Flow& flow) const {
  if (!flow.spec.profile.is_finite() || flow.last_delivery > platform_.calendar().now() ||
      next_message_due(flow) != kNever || flow.messages_received < progress(flow).due) {
    return std::nullopt;
  }
  return flow.last_delivery;
}

bool Flows::was_over_by(const Flow& flow, Picoseconds time) const {
  return !flow.has_losses && flow.last_delivery <= time && next_message_due(flow) == kNever;
}

std::vector<std::pair<NodeIndex, Spells>> Flows::stalls(const Flow& flow) const {
  std::vector<std::pair<NodeIndex, Spells>> found;
  // RC and TCP still owe what they lost, even after their last message.
  const Transport transport = flow.spec.profile.transport;
  const bool is_reliable = transport != Transport::kUc && transport != Transport::kUd;
  for (std::size_t sender = 0; sender < flow.senders.size(); ++sender) {
    const Source& source = sources_[raw(flow.first_tag) + sender];
    const Spells spells = source.stall_watch.stalls(platform_.calendar().now(),
                                                    is_reliable || source.message_due != kNever);
    if (spells.count > 0) {
      found.emplace_back(source.host, spells);
    }
  }
  return found;
}

// What each host sent of the packets that were measured. A multicast packet counts once.
std::vector<double> Flows::wire_bytes_by_host() const {
  std::vector<double> bytes(receivers_.size());
  for (const Source& source : sources_) {
    const Flow& flow = flows_[source.flow];
    const std::size_t copies = flow.group != kNoLid ? flow.lids.size() : 1;
    bytes[raw(source.host)] += static_cast<double>(source.wire_bytes) / static_cast<double>(copies);
  }
  return bytes;
}

// Packets that were queued in the fabric when the measured time began can arrive in it, on top of
// all that their sender's link carries in that time. Likewise a slow host can take more than its
// link brings. Such a host's bytes are divided by the time that its link needed for them.
std::vector<report::FlowResult> Flows::take_results(Picoseconds duration) {
  const auto gbps = [&](std::uint64_t bytes, NodeIndex host, double wire_bytes) {
    if (bytes == 0) {
      return 0.0;
    }
    const link::Port& port =
        platform_.port({host, *platform_.topology()[host].first_cabled_port()});
    const double wire_ns =
        wire_bytes * 8 / port.phy().usable_rate(port.phy().fastest_rate()).gigabits_per_second;
    return static_cast<double>(bytes) * 8 / std::max(duration.in_nanoseconds(), wire_ns);
  };
  const std::vector<double> wire_bytes_sent = wire_bytes_by_host();

  std::vector<report::FlowResult> results;
  results.reserve(flows_.size());
  for (Flow& flow : flows_) {
    const std::size_t index = results.size();
    report::FlowResult& result = results.emplace_back(
        report::FlowResult{.name = flow.spec.name,
                           .latency = std::exchange(flow.latency, {}),
                           .message_latency = std::exchange(flow.message_latency, {})});
    if (const std::optional<Picoseconds> finish = finished_at(flow)) {
      result.finish = *finish - started_at_;
    }
    if (!traffic::is_offloaded(flow.spec.profile.transport)) {
      result.messages = {.received = flow.messages_received};
    }
    for (const NodeIndex host : flow.spec.to) {
      const Receiver& receiver = receivers_[raw(host)];
      const auto bytes = receiver.bytes_by_flow.find(index);
      result.receivers.push_back(
          {host, gbps(bytes != receiver.bytes_by_flow.end() ? bytes->second : 0, host,
                      static_cast<double>(receiver.wire_bytes))});
    }
  }
  for (const Source& source : sources_) {
    if (source.sender) {
      results[source.flow].messages->sent += source.sender->messages_sent();
      results[source.flow].messages->failed += source.sender->messages_failed();
    }
    results[source.flow].senders.push_back({source.host, gbps(source.bytes_delivered, source.host,
                                                              wire_bytes_sent[raw(source.host)])});
  }
  for (report::FlowResult& result : results) {
    result.goodput_gbps = std::min(total_gbps(result.senders), total_gbps(result.receivers));
    scale_to(result.senders, result.goodput_gbps);
    scale_to(result.receivers, result.goodput_gbps);
  }
  add_reordering(results);
  return results;
}

void Flows::add_reordering(std::vector<report::FlowResult>& results) const {
  for (const NodeIndex host : platform_.topology().hosts()) {
    if (const chip::ReorderCounter* counter = platform_.nic(host).reordering()) {
      for (const auto& [tag, late] : counter->late_by_tag()) {
        if (tag != kNoTag) {
          results[sources_[raw(tag)].flow].reordered += late;
        }
      }
    }
  }
}

}  // namespace verbena::platform
