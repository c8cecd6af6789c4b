#include "verbena/cosim/workload/job_run.hpp"

#include <algorithm>
#include <utility>

namespace verbena::platform {
namespace {

// A longer message goes as several writes, of which only the last has an immediate.
constexpr std::uint64_t kLargestWrite = std::uint64_t{1} << 30;
// A path's rate limit is kept between writes, so they are short under one.
constexpr std::uint64_t kLargestPacedWrite = std::uint64_t{1} << 16;

std::uint64_t bytes_with_headers(std::uint64_t bytes, Mtu mtu) {
  constexpr std::uint64_t kHeaderBytes = 8 + 12 + 4 + 2;  // LRH, BTH, ICRC and VCRC
  const std::uint64_t packets = (bytes + bytes_of(mtu) - 1) / bytes_of(mtu);
  return bytes + std::max<std::uint64_t>(packets, 1) * kHeaderBytes;
}

}  // namespace

JobRun::JobRun(Platform& platform, Flows& flows, Interconnect& interconnect,
               const formats::Job& job, std::unique_ptr<traffic::JobProgram> program,
               JobObserver& observer, std::function<void()> on_end)
    : progress_(platform, job, observer, std::move(on_end)),
      platform_(platform),
      flows_(flows),
      interconnect_(interconnect),
      flow_(flows.all()[job.flow]),
      program_(std::move(program)) {
  for (const NodeIndex host : job.hosts) {
    rank_on_[host] = static_cast<Rank>(ranks_.size());
    RankHost& rank = ranks_.emplace_back(*this, rank_on_[host], host);
    addresses_.push_back({host});
    rank.times = platform.scenario().hardware_of(host).hosts;
    rank.post_to_data = platform.nic(host).bus().post_to_data();
  }
  const traffic::Profile& profile = flow_.spec.profile;
  for (std::uint32_t tag = raw(flow_.first_tag); const Flows::Sender& sender : flow_.senders) {
    const PortRef port = sender.port;
    RankHost& rank = host_of(rank_on_.at(port.node));
    rank.port = port;
    const Lid lid = platform.peek<regs::port::Address>(port).lid;
    addresses_[raw(rank.rank)].lid = lid;
    rank_at_[lid] = rank.rank;
    rank.channel =
        &platform.nic(port.node).open_channel({port.port, QpType::kRc, profile.ack_timeout,
                                               profile.ack_every, static_cast<TrafficTag>(tag++)},
                                              rank);
  }
  flows.attach_job(job.flow, std::bind_front(&JobRun::write_arrived, this));
}

void JobRun::start_at(Picoseconds time) {
  platform_.calendar().at<&JobRun::start>(time, this);
}

void JobRun::start() {
  if (!progress_.is_over()) {
    has_started_ = true;
    program_->start(*this);
    progress_.started();
  }
}

void JobRun::send(Rank from, Rank to, std::uint64_t bytes, traffic::MessageTag tag,
                  traffic::Token token) {
  RankHost& sender = host_of(from);
  const Send message{.to = to, .tag = tag, .token = token, .bytes_left = bytes};
  if (from == to || interconnect_.joins(sender.host, addresses_[raw(to)].host)) {
    // Accelerators copy side by side, so such a message does not wait for the host's CPU.
    return send_inside_server(sender, message,
                              now() + sender.times.post_time + sender.post_to_data);
  }
  sender.cpu_free_at = std::max(sender.cpu_free_at, now()) + sender.times.post_time;
  send_through_fabric(sender, message, sender.cpu_free_at + sender.post_to_data);
}

void JobRun::send_through_fabric(RankHost& sender, Send send, Picoseconds ready_at) {
  const std::optional<traffic::Path> path = find_path(sender.rank, send.to);
  if (!path) {
    return;
  }
  send.path = *path;
  send.next_write_at = ready_at;
  if (path->rate_share < 1) {
    send.next_write_at = std::max(ready_at, sender.rate_limit_free_at);
    sender.rate_limit_free_at =
        send.next_write_at + time_under_rate_limit(sender, send, send.bytes_left);
  }
  const Id id{sender.rank, sender.sends.add(send)};
  progress_.posted({sender.rank, send.to, Carrier::kFabric, send.bytes_left,
                    bytes_with_headers(send.bytes_left, path->mtu), ready_at},
                   id.slot);
  sender.calendar.at<&JobRun::post_writes>(send.next_write_at, this, id);
}

// Gives the job up if there is none.
std::optional<traffic::Path> JobRun::find_path(Rank from, Rank to) {
  const RankHost& sender = host_of(from);
  const Address& receiver = addresses_[raw(to)];
  if (sender.channel == nullptr || !receiver.lid) {
    progress_.message_failed(from, to, JobProgress::Failure::kNotOnSubnet);
    return std::nullopt;
  }
  if (flow_.paths && flow_.paths->find(sender.host, receiver.host) == nullptr) {
    progress_.message_failed(from, to, JobProgress::Failure::kNoPath);
    return std::nullopt;
  }
  return flows_.path(flow_, sender.port, *receiver.lid);
}

Picoseconds JobRun::time_under_rate_limit(const RankHost& sender, const Send& send,
                                          std::uint64_t bytes) const {
  const link::Phy& phy = platform_.port(sender.port).phy();
  const BitRate limit{phy.usable_rate(phy.fastest_rate()).gigabits_per_second *
                      send.path.rate_share};
  return limit.time_for(bytes_with_headers(bytes, send.path.mtu));
}

// A write's id is its message's slot, and in the lowest bit whether it is the last. The first
// write takes the odd bytes, so that the last is posted well before the next message's first.
void JobRun::post_writes(Id id) {
  RankHost& sender = host_of(id.rank);
  Send& send = sender.sends[id.slot];
  const bool is_paced = send.path.rate_share < 1;
  const std::uint64_t largest = is_paced ? kLargestPacedWrite : kLargestWrite;
  for (bool is_last = false; !is_last && !progress_.is_over();) {
    is_last = send.bytes_left <= largest;
    const std::uint64_t bytes = is_last ? send.bytes_left : (send.bytes_left - 1) % largest + 1;
    send.bytes_left -= bytes;
    if (sender.writes_in_fabric++ == 0) {
      sender.in_fabric_since = now();
    }
    sender.channel->post({std::uint64_t{raw(id.slot)} << 1 | (is_last ? 1 : 0),
                          addresses_[raw(send.to)].lid.value(), static_cast<std::uint32_t>(bytes),
                          send.path.sl, send.path.mtu, send.path.pkey_index,
                          is_last ? std::optional(raw(send.tag)) : std::nullopt});
    if (is_paced && !is_last) {
      send.next_write_at += time_under_rate_limit(sender, send, bytes);
      return sender.calendar.at<&JobRun::post_writes>(send.next_write_at, this, id);
    }
  }
}

void JobRun::RankHost::message_issued(std::uint64_t id, Picoseconds /*end*/) {
  if ((id & 1) != 0) {
    run.tell_issued({rank, static_cast<Slot>(id >> 1)});
  }
}

void JobRun::RankHost::message_sent(std::uint64_t id, WorkStatus status) {
  run.write_completed({rank, static_cast<Slot>(id >> 1)}, (id & 1) != 0, status);
}

void JobRun::write_completed(Id id, bool is_last, WorkStatus status) {
  RankHost& sender = host_of(id.rank);
  --sender.writes_in_fabric;
  if (status != WorkStatus::kSuccess) {
    progress_.message_failed(id.rank, sender.sends[id.slot].to,
                             JobProgress::Failure::kRetriesExceeded);
  } else if (is_last && program_->hears_acknowledgements()) {
    sender.calendar.at<&JobRun::tell_acknowledged>(now() + sender.times.poll_time, this, id);
  } else if (is_last) {
    tell_acknowledged(id);
  }
}

void JobRun::write_arrived(NodeIndex receiver, const chip::ReceivedMessage& write) {
  const auto from = rank_at_.find(write.source);
  const auto to = rank_on_.find(receiver);
  if (from == rank_at_.end() || to == rank_on_.end()) {
    return;  // a manager has moved a LID
  }
  RankHost& host = host_of(to->second);
  if (!write.immediate) {
    host.unfinished_bytes[from->second] += write.bytes;
    return;
  }
  const auto earlier = host.unfinished_bytes.extract(from->second);
  const Slot slot = host.arrivals.add({from->second, traffic::MessageTag{*write.immediate},
                                       write.bytes + (earlier ? earlier.mapped() : 0)});
  host.calendar.at<&JobRun::tell_received>(now() + host.times.poll_time, this, Id{host.rank, slot});
}

// Nothing is lost inside a server, so a message counts as acknowledged once it has left.
void JobRun::send_inside_server(RankHost& sender, const Send& send, Picoseconds ready_at) {
  sim::Calendar& calendar = sender.calendar;
  const std::uint64_t bytes = send.bytes_left;
  const bool is_own = sender.rank == send.to;
  const Id id{sender.rank, sender.sends.add(send)};
  progress_.posted({sender.rank, send.to, is_own ? Carrier::kOwnMemory : Carrier::kInterconnect,
                    bytes, bytes, ready_at},
                   id.slot);
  const Id arrival{send.to, host_of(send.to).arrivals.add({sender.rank, send.tag, bytes})};
  Picoseconds left_at = ready_at;
  if (is_own) {
    calendar.at<&JobRun::tell_received>(ready_at + sender.times.poll_time, this, arrival);
  } else {
    const Picoseconds first_byte_at = interconnect_.book_sending(sender.host, ready_at, bytes);
    calendar.at<&JobRun::cross_interconnect>(first_byte_at, this, arrival);
    left_at = first_byte_at + interconnect_.time_for(bytes);
  }
  calendar.at<&JobRun::tell_issued>(left_at, this, id);
  calendar.at<&JobRun::tell_acknowledged>(left_at + sender.times.poll_time, this, id);
}

void JobRun::cross_interconnect(Id id) {
  RankHost& receiver = host_of(id.rank);
  const std::uint64_t bytes = receiver.arrivals[id.slot].bytes;
  receiver.calendar.at<&JobRun::tell_received>(
      interconnect_.book_receiving(receiver.host, now(), bytes) + interconnect_.time_for(bytes) +
          receiver.times.poll_time,
      this, id);
}

void JobRun::set_timer(Rank rank, Picoseconds time, traffic::Token token) {
  RankHost& host = host_of(rank);
  const Id id{rank, host.timers.add(token)};
  progress_.timer_set(rank, id.slot);
  host.calendar.at<&JobRun::tell_timer>(std::max(time, now()), this, id);
}

void JobRun::tell_issued(Id id) {
  if (!progress_.is_over()) {
    progress_.issued(id.rank, id.slot);
    program_->issued(id.rank, host_of(id.rank).sends[id.slot].token);
  }
}

void JobRun::tell_acknowledged(Id id) {
  if (!progress_.is_over()) {
    progress_.acknowledged(id.rank, id.slot);
    program_->acknowledged(id.rank, host_of(id.rank).sends.take(id.slot).token);
  }
}

void JobRun::tell_received(Id id) {
  if (!progress_.is_over()) {
    const Arrival arrival = host_of(id.rank).arrivals.take(id.slot);
    progress_.received(arrival.from, id.rank);
    program_->received(id.rank, arrival.from, arrival.bytes, arrival.tag);
  }
}

void JobRun::tell_timer(Id id) {
  if (!progress_.is_over()) {
    progress_.timer_expired(id.rank, id.slot);
    program_->timer_expired(id.rank, host_of(id.rank).timers.take(id.slot));
  }
}

std::vector<traffic::JobProgram::Wait> JobRun::waits() const {
  return has_started_ ? program_->waits() : std::vector<traffic::JobProgram::Wait>();
}

Picoseconds JobRun::time_without_progress() const {
  Picoseconds since = kNever;
  for (const RankHost& rank : ranks_) {
    since = rank.writes_in_fabric > 0 ? std::min(since, rank.in_fabric_since) : since;
  }
  if (since == kNever || progress_.is_over()) {
    return {};
  }
  const Picoseconds last_delivery = flows_.delivered(flow_).last_delivery;
  return now() - (last_delivery != kNever ? std::max(since, last_delivery) : since);
}

}  // namespace verbena::platform
