#include "verbena/cosim/analysis/job_meter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "verbena/host/workload/collective_plan.hpp"

namespace verbena::platform {

using traffic::Rank;

JobMeter::JobMeter(Platform& platform, RouteProbe& probe, const formats::Job& job,
                   Picoseconds start)
    : platform_(platform),
      probe_(probe),
      job_(job),
      start_(start),
      timeline_(static_cast<std::uint32_t>(job.hosts.size())),
      bound_(platform, job) {
  const formats::Topology& topology = platform.topology();
  for (const NodeIndex host : job.hosts) {
    RankState& rank = ranks_.emplace_back();
    if (const auto number = topology[host].first_cabled_port()) {
      const PortRef port{host, *number};
      rank.link_rate = platform.port(port).phy().usable_rate(topology.link_rate(port));
    }
  }
}

JobObserver::MessageId JobMeter::message_posted(const Posting& posting) {
  const MessageId id = messages_.add({posting, now_, chain_until_now()});
  Peer& peer = ranks_[raw(posting.from)].peers[posting.to];
  (peer.count++ == 0 ? peer.oldest : messages_[peer.newest].next) = id;
  peer.newest = id;
  timeline_.begin(posting.from, RankTimeline::Activity::kSending, now_ - start_);
  return id;
}

void JobMeter::message_issued(MessageId id) {
  set_cause(Cause::kIssued, id);
  timeline_.end(messages_[id].posting.from, RankTimeline::Activity::kSending, now_ - start_);
}

void JobMeter::message_acknowledged(MessageId id) {
  set_cause(Cause::kAcknowledged, id);
  release(id);
}

void JobMeter::message_received(Rank from, Rank to) {
  // A ring or a tree keeps its few peers, and an all-to-all only those with messages in flight.
  constexpr std::size_t kIdlePeersKept = 8;
  RankState& sender = ranks_[raw(from)];
  const auto peer = sender.peers.find(to);
  const MessageId id = peer->second.oldest;
  const Message& message = messages_[id];
  peer->second.oldest = message.next;
  if (--peer->second.count == 0 && sender.peers.size() > kIdlePeersKept) {
    sender.peers.erase(peer);
  }

  const std::uint64_t bytes = message.posting.bytes;
  bytes_ += bytes;
  sender.bytes_sent += bytes;
  ++message_count_;
  bound_.add(message.posting);
  const auto size_class = static_cast<unsigned>(bytes == 0 ? 0 : 1 + std::bit_width(bytes - 1));
  report::SizeClass& alike = sizes_[size_class];
  alike.least_bytes = alike.completion.count() == 0 ? bytes : std::min(alike.least_bytes, bytes);
  alike.most_bytes = std::max(alike.most_bytes, bytes);
  alike.completion.add(now_ - message.posted_at);

  set_cause(Cause::kReceived, id);
  release(id);
}

void JobMeter::set_cause(Cause cause, MessageId id) {
  cause_ = cause;
  causing_message_ = id;
}

// The record stays readable until the next message is added, which first extends the chain.
void JobMeter::release(MessageId id) {
  if (--messages_[id].ends_open == 0) {
    messages_.remove(id);
  }
}

JobObserver::TimerId JobMeter::timer_set(Rank rank) {
  timeline_.begin(rank, RankTimeline::Activity::kComputing, now_ - start_);
  return timers_.add({rank, now_, chain_until_now()});
}

void JobMeter::timer_expired(TimerId id) {
  const Timer& timer = timers_[id];
  timeline_.end(timer.rank, RankTimeline::Activity::kComputing, now_ - start_);
  cause_ = Cause::kInChain;
  chain_ = timer.chain;
  chain_.add_compute(now_ - timer.set_at);
  timers_.remove(id);
}

void JobMeter::rank_done(Rank rank) {
  ranks_[raw(rank)].is_done = true;
  last_done_ = rank;
  critical_path_ = chain_until_now();
  timeline_.rank_done(rank, now_ - start_);
}

RouteProbe::Reading JobMeter::route_of(const Posting& posting) {
  constexpr Picoseconds kReadingLasts = microseconds(50);
  const auto probe = [&] {
    return probe_.read(job_.hosts[raw(posting.from)], job_.hosts[raw(posting.to)]);
  };
  std::map<Rank, Peer>& peers = ranks_[raw(posting.from)].peers;
  const auto found = peers.find(posting.to);
  if (found == peers.end()) {
    return probe();
  }
  Peer& peer = found->second;
  if (now_ >= peer.route_expires) {
    peer.route = probe();
    peer.route_expires = now_ + kReadingLasts;
  }
  return peer.route;
}

// Until the receiver's program hears of the message, in an idle fabric.
Picoseconds JobMeter::latency_after_sending(const Posting& posting, Picoseconds in_fabric) const {
  const formats::Scenario& scenario = platform_.scenario();
  const formats::Hardware& receiver = scenario.hardware_of(job_.hosts[raw(posting.to)]);
  if (posting.carrier != Carrier::kFabric) {
    return receiver.hosts.poll_time;
  }
  const formats::NicSettings& nic = receiver.nics;
  const std::uint64_t packet =
      std::min<std::uint64_t>(posting.bytes, bytes_of(scenario.fabric.mtu));
  return in_fabric + nic.latency +
         (nic.engine_rate ? nic.engine_rate->time_for(packet) : Picoseconds{}) + nic.bus.latency +
         receiver.hosts.poll_time;
}

const CausalChain& JobMeter::chain_until_now() {
  const Cause cause = std::exchange(cause_, Cause::kInChain);
  if (cause == Cause::kInChain) {
    return chain_;
  }
  const Message& message = messages_[causing_message_];
  const Posting& posting = message.posting;
  const bool is_in_fabric = posting.carrier == Carrier::kFabric;
  const RouteProbe::Reading route = is_in_fabric ? route_of(posting) : RouteProbe::Reading{};
  Picoseconds latency = posting.ready_at - message.posted_at;
  if (cause != Cause::kIssued) {
    latency += latency_after_sending(posting, route.latency) * (cause == Cause::kReceived ? 1 : 2);
  }
  Picoseconds transfer;
  if (posting.carrier != Carrier::kOwnMemory) {
    const BitRate rate = is_in_fabric ? ranks_[raw(posting.from)].link_rate
                                      : platform_.scenario().servers.interconnect.value();
    transfer = rate.time_for(posting.wire_bytes);
  }

  const Picoseconds taken = now_ - message.posted_at;
  transfer = std::min(transfer, taken);
  Picoseconds waiting = taken - transfer - latency;
  // The estimate leaves out small things, such as a packet's time on the bus.
  if (waiting * 10 < latency) {
    waiting = {};
  }
  chain_ = message.chain;
  chain_.add_transfer(transfer);
  chain_.add_latency(taken - transfer - waiting);
  if (is_in_fabric && waiting > Picoseconds{}) {
    chain_.add_waiting(waiting, route.busiest);
  } else {
    chain_.add_waiting(waiting);
  }
  return chain_;
}

// A collective's are those of one repeat without the computation, as nccl-tests measures them.
void JobMeter::add_bandwidths(report::JobResult& result) const {
  const auto gbps = [](double bytes, Picoseconds time) {
    return time > Picoseconds{} ? bytes * 8 / time.in_nanoseconds() : 0;
  };
  if (const auto& collective = job_.collective) {
    result.algbw_gbps = gbps(static_cast<double>(collective->bytes) * collective->repeat,
                             result.time - collective->compute * (collective->repeat - 1));
    result.busbw_gbps = result.algbw_gbps * bus_factor(collective->operation, result.ranks);
  } else {
    const RankState& busiest = *std::ranges::max_element(ranks_, {}, &RankState::bytes_sent);
    result.algbw_gbps = gbps(static_cast<double>(bytes_), result.time);
    result.busbw_gbps = gbps(static_cast<double>(busiest.bytes_sent), result.time);
  }
}

report::JobResult JobMeter::finish(Picoseconds end) {
  const auto unfinished = std::ranges::find(ranks_, false, &RankState::is_done);
  const auto& collective = job_.collective;
  report::JobResult result{.name = job_.name,
                           .what = collective ? fmt::format("{} {}", name_of(collective->algorithm),
                                                            name_of(collective->operation))
                                              : "schedule",
                           .ranks = static_cast<std::uint32_t>(ranks_.size()),
                           .finished = unfinished == ranks_.end(),
                           .time = std::max(end - start_, Picoseconds{}),
                           .bytes = bytes_,
                           .messages = message_count_,
                           .bound = bound_.bound()};
  result.slowest_rank =
      result.finished ? raw(last_done_) : static_cast<std::uint32_t>(unfinished - ranks_.begin());
  result.slowest_host = job_.hosts[result.slowest_rank];
  result.timeline = timeline_.finish(result.time);
  for (auto& [size_class, alike] : sizes_) {
    result.sizes.push_back(std::move(alike));
  }
  if (result.finished) {
    result.critical_path = critical_path_.as_critical_path();
    add_bandwidths(result);
  }
  return result;
}

}  // namespace verbena::platform
