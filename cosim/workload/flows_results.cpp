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

void Flows::Receiver::packet_delivered(const chip::Delivery& delivery) {
  const std::optional<std::size_t> flow = flows.meter_.flow_of(delivery.tag);
  if (flow && flows.meter_.count_packet(partition, *flow, delivery)) {
    wire_bytes += delivery.wire_bytes;
    bytes_by_flow[*flow] += delivery.bytes;
  }
}

void Flows::Receiver::message_received(const chip::ReceivedMessage& message) {
  const std::optional<std::size_t> flow = flows.meter_.flow_of(message.tag);
  if (!flow) {
    return;
  }
  if (flows.flows_[*flow].spec.carries_job) {
    return flows.jobs_.at(*flow)(static_cast<NodeIndex>(this - flows.receivers_.data()), message);
  }
  flows.meter_.count_message(partition, *flow, message.latency);
}

void Flows::note_loss(const LostPacket& packet, Picoseconds time, std::set<std::size_t>& flows) {
  const auto note = [&](TrafficTag tag) {
    meter_.stalls().packet_lost(tag, time);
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
  const DeliveryMeter::Totals totals = delivered(flow);
  if (!flow.spec.profile.is_finite() || totals.last_delivery > platform_.calendar().now() ||
      next_message_due(flow) != kNever || totals.messages < progress(flow).due) {
    return std::nullopt;
  }
  return totals.last_delivery;
}

bool Flows::was_over_by(const Flow& flow, Picoseconds time) const {
  return !flow.has_losses && delivered(flow).last_delivery <= time &&
         next_message_due(flow) == kNever;
}

std::vector<std::pair<NodeIndex, Spells>> Flows::stalls(const Flow& flow) const {
  std::vector<std::pair<NodeIndex, Spells>> found;
  // RC and TCP still owe what they lost, even after their last message.
  const Transport transport = flow.spec.profile.transport;
  const bool is_reliable = transport != Transport::kUc && transport != Transport::kUd;
  for (std::size_t sender = 0; sender < flow.senders.size(); ++sender) {
    const auto tag = static_cast<TrafficTag>(raw(flow.first_tag) + sender);
    const Source& source = sources_[raw(tag)];
    const Spells spells = meter_.stalls().watch_of(tag).stalls(
        platform_.calendar().now(), is_reliable || source.message_due != kNever);
    if (spells.count > 0) {
      found.emplace_back(source.host, spells);
    }
  }
  return found;
}

// What each host sent of the packets that were measured. A multicast packet counts once.
std::vector<double> Flows::wire_bytes_by_host() const {
  std::vector<double> bytes(receivers_.size());
  for (std::uint32_t tag = 0; const Source& source : sources_) {
    const Flow& flow = flows_[source.flow];
    const std::size_t copies = flow.group != kNoLid ? flow.lids.size() : 1;
    bytes[raw(source.host)] += static_cast<double>(meter_.bytes_of(TrafficTag{tag++}).on_wire) /
                               static_cast<double>(copies);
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
  meter_.stalls().finish();

  std::vector<report::FlowResult> results;
  results.reserve(flows_.size());
  for (Flow& flow : flows_) {
    const std::size_t index = results.size();
    DeliveryMeter::Latencies latencies = meter_.take_latencies(index);
    report::FlowResult& result = results.emplace_back(
        report::FlowResult{.name = flow.spec.name,
                           .latency = std::move(latencies.of_packets),
                           .message_latency = std::move(latencies.of_messages)});
    if (const std::optional<Picoseconds> finish = finished_at(flow)) {
      result.finish = *finish - started_at_;
    }
    if (!traffic::is_offloaded(flow.spec.profile.transport)) {
      result.messages = {.received = delivered(flow).messages};
    }
    for (const NodeIndex host : flow.spec.to) {
      const Receiver& receiver = receivers_[raw(host)];
      const auto bytes = receiver.bytes_by_flow.find(index);
      result.receivers.push_back(
          {host, gbps(bytes != receiver.bytes_by_flow.end() ? bytes->second : 0, host,
                      static_cast<double>(receiver.wire_bytes))});
    }
  }
  for (std::uint32_t tag = 0; const Source& source : sources_) {
    if (source.sender) {
      results[source.flow].messages->sent += source.sender->messages_sent();
      results[source.flow].messages->failed += source.sender->messages_failed();
    }
    results[source.flow].senders.push_back(
        {source.host, gbps(meter_.bytes_of(TrafficTag{tag++}).payload, source.host,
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
