#include "verbena/cosim/workload/job_run.hpp"

#include <fmt/core.h>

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
    : platform_(platform),
      calendar_(platform.calendar()),
      flows_(flows),
      interconnect_(interconnect),
      job_(job),
      flow_(flows.all()[job.flow]),
      program_(std::move(program)),
      observer_(observer),
      on_end_(std::move(on_end)),
      ranks_left_(job.hosts.size()) {
  for (const NodeIndex host : job.hosts) {
    rank_on_[host] = static_cast<Rank>(ranks_.size());
    RankHost& rank = ranks_.emplace_back(*this, host);
    rank.times = platform.scenario().hardware_of(host).hosts;
    rank.post_to_data = platform.nic(host).bus().post_to_data();
  }
  const traffic::Profile& profile = flow_.spec.profile;
  for (std::uint32_t tag = raw(flow_.first_tag); const Flows::Sender& sender : flow_.senders) {
    const PortRef port = sender.port;
    RankHost& rank = host_of(rank_on_.at(port.node));
    rank.port = port;
    rank.lid = platform.peek<regs::port::Address>(port).lid;
    rank_at_[rank.lid] = rank_on_.at(port.node);
    rank.channel =
        &platform.nic(port.node).open_channel({port.port, QpType::kRc, profile.ack_timeout,
                                               profile.ack_every, static_cast<TrafficTag>(tag++)},
                                              rank);
  }
  flows.attach_job(job.flow, std::bind_front(&JobRun::write_arrived, this));
}

void JobRun::start_at(Picoseconds time) {
  calendar_.at<&JobRun::start>(time, this);
}

void JobRun::start() {
  if (!is_over()) {
    has_started_ = true;
    program_->start(*this);
    check_for_idleness();
  }
}

void JobRun::send(Rank from, Rank to, std::uint64_t bytes, traffic::MessageTag tag,
                  traffic::Token token) {
  RankHost& sender = host_of(from);
  const Send message{.from = from, .to = to, .tag = tag, .token = token, .bytes_left = bytes};
  if (from == to || interconnect_.joins(sender.host, host_of(to).host)) {
    // Accelerators copy side by side, so such a message does not wait for the host's CPU.
    return send_inside_server(message, now() + sender.times.post_time + sender.post_to_data);
  }
  sender.cpu_free_at = std::max(sender.cpu_free_at, now()) + sender.times.post_time;
  send_through_fabric(message, sender.cpu_free_at + sender.post_to_data);
}

void JobRun::send_through_fabric(Send send, Picoseconds ready_at) {
  const std::optional<traffic::Path> path = find_path(send.from, send.to);
  if (!path) {
    return;
  }
  send.path = *path;
  send.observed =
      observer_.message_posted({send.from, send.to, Carrier::kFabric, send.bytes_left,
                                bytes_with_headers(send.bytes_left, path->mtu), ready_at});
  send.next_write_at = ready_at;
  if (path->rate_share < 1) {
    Picoseconds& free_at = host_of(send.from).rate_limit_free_at;
    send.next_write_at = std::max(ready_at, free_at);
    free_at = send.next_write_at + time_under_rate_limit(send, send.bytes_left);
  }
  calendar_.at<&JobRun::post_writes>(send.next_write_at, this, sends_.add(send));
}

// Gives the job up if there is none.
std::optional<traffic::Path> JobRun::find_path(Rank from, Rank to) {
  const RankHost& sender = host_of(from);
  const RankHost& receiver = host_of(to);
  if (sender.channel == nullptr || receiver.channel == nullptr) {
    give_up(fmt::format("{} cannot reach {}, as they are not both on the subnet", name_of(from),
                        name_of(to)));
    return std::nullopt;
  }
  if (flow_.paths && flow_.paths->find(sender.host, receiver.host) == nullptr) {
    give_up(fmt::format("{} was granted no path to {}", name_of(from), name_of(to)));
    return std::nullopt;
  }
  return flows_.path(flow_, sender.port, receiver.lid);
}

Picoseconds JobRun::time_under_rate_limit(const Send& send, std::uint64_t bytes) const {
  const link::Phy& phy = platform_.port(ranks_[raw(send.from)].port).phy();
  const BitRate limit{phy.usable_rate(phy.fastest_rate()).gigabits_per_second *
                      send.path.rate_share};
  return limit.time_for(bytes_with_headers(bytes, send.path.mtu));
}

// A write's id is that of its message, and in the lowest bit whether it is the last. The first
// write takes the odd bytes, so that the last is posted well before the next message's first.
void JobRun::post_writes(SendId id) {
  Send& send = sends_[id];
  const bool is_paced = send.path.rate_share < 1;
  const std::uint64_t largest = is_paced ? kLargestPacedWrite : kLargestWrite;
  for (bool is_last = false; !is_last && !is_over();) {
    is_last = send.bytes_left <= largest;
    const std::uint64_t bytes = is_last ? send.bytes_left : (send.bytes_left - 1) % largest + 1;
    send.bytes_left -= bytes;
    if (writes_in_fabric_++ == 0) {
      in_fabric_since_ = now();
    }
    host_of(send.from).channel->post({std::uint64_t{raw(id)} << 1 | (is_last ? 1 : 0),
                                      host_of(send.to).lid, static_cast<std::uint32_t>(bytes),
                                      send.path.sl, send.path.mtu, send.path.pkey_index,
                                      is_last ? std::optional(raw(send.tag)) : std::nullopt});
    if (is_paced && !is_last) {
      send.next_write_at += time_under_rate_limit(send, bytes);
      return calendar_.at<&JobRun::post_writes>(send.next_write_at, this, id);
    }
  }
}

void JobRun::RankHost::message_issued(std::uint64_t id, Picoseconds /*end*/) {
  if ((id & 1) != 0) {
    run.tell_issued(static_cast<SendId>(id >> 1));
  }
}

void JobRun::RankHost::message_sent(std::uint64_t id, WorkStatus status) {
  run.write_completed(static_cast<SendId>(id >> 1), (id & 1) != 0, status);
}

void JobRun::write_completed(SendId id, bool is_last, WorkStatus status) {
  --writes_in_fabric_;
  const Send& send = sends_[id];
  if (status != WorkStatus::kSuccess) {
    give_up(
        fmt::format("RC gave up a message from {} to {}", name_of(send.from), name_of(send.to)));
  } else if (is_last && program_->hears_acknowledgements()) {
    calendar_.at<&JobRun::tell_acknowledged>(now() + host_of(send.from).times.poll_time, this, id);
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
  const ArrivalId id =
      arrivals_.add({from->second, to->second, traffic::MessageTag{*write.immediate},
                     write.bytes + (earlier ? earlier.mapped() : 0)});
  calendar_.at<&JobRun::tell_received>(now() + host.times.poll_time, this, id);
}

// Nothing is lost inside a server, so a message counts as acknowledged once it has left.
void JobRun::send_inside_server(Send send, Picoseconds ready_at) {
  const RankHost& sender = host_of(send.from);
  const std::uint64_t bytes = send.bytes_left;
  const bool is_own = send.from == send.to;
  send.observed = observer_.message_posted({send.from, send.to,
                                            is_own ? Carrier::kOwnMemory : Carrier::kInterconnect,
                                            bytes, bytes, ready_at});
  const SendId id = sends_.add(send);
  const ArrivalId arrival = arrivals_.add({send.from, send.to, send.tag, bytes});
  Picoseconds left_at = ready_at;
  if (is_own) {
    calendar_.at<&JobRun::tell_received>(ready_at + sender.times.poll_time, this, arrival);
  } else {
    const Picoseconds first_byte_at = interconnect_.book_sending(sender.host, ready_at, bytes);
    calendar_.at<&JobRun::cross_interconnect>(first_byte_at, this, arrival);
    left_at = first_byte_at + interconnect_.time_for(bytes);
  }
  calendar_.at<&JobRun::tell_issued>(left_at, this, id);
  calendar_.at<&JobRun::tell_acknowledged>(left_at + sender.times.poll_time, this, id);
}

void JobRun::cross_interconnect(ArrivalId id) {
  const Arrival& arrival = arrivals_[id];
  const RankHost& receiver = host_of(arrival.to);
  calendar_.at<&JobRun::tell_received>(
      interconnect_.book_receiving(receiver.host, now(), arrival.bytes) +
          interconnect_.time_for(arrival.bytes) + receiver.times.poll_time,
      this, id);
}

void JobRun::set_timer(Rank rank, Picoseconds time, traffic::Token token) {
  calendar_.at<&JobRun::tell_timer>(std::max(time, now()), this,
                                    timers_.add({rank, observer_.timer_set(rank), token}));
}

void JobRun::rank_done(Rank rank) {
  if (is_over()) {
    return;
  }
  observer_.rank_done(rank);
  if (--ranks_left_ == 0) {
    end();
  }
}

void JobRun::tell_issued(SendId id) {
  if (!is_over()) {
    const Send& send = sends_[id];
    observer_.message_issued(send.observed);
    program_->issued(send.from, send.token);
  }
}

void JobRun::tell_acknowledged(SendId id) {
  if (!is_over()) {
    const Send& send = sends_[id];
    observer_.message_acknowledged(send.observed);
    program_->acknowledged(send.from, send.token);
    sends_.remove(id);
    check_for_idleness();
  }
}

void JobRun::tell_received(ArrivalId id) {
  if (!is_over()) {
    const Arrival& arrival = arrivals_[id];
    observer_.message_received(arrival.from, arrival.to);
    program_->received(arrival.to, arrival.from, arrival.bytes, arrival.tag);
    arrivals_.remove(id);
    check_for_idleness();
  }
}

void JobRun::tell_timer(TimerId id) {
  if (!is_over()) {
    const Timer& timer = timers_[id];
    observer_.timer_expired(timer.observed);
    program_->timer_expired(timer.rank, timer.token);
    timers_.remove(id);
    check_for_idleness();
  }
}

void JobRun::check_for_idleness() {
  if (sends_.empty() && arrivals_.empty() && timers_.empty()) {
    give_up("its ranks wait, with no message under way and nothing to compute");
  }
}

void JobRun::give_up(const std::string& cause) {
  if (!is_over()) {
    stall_cause_ = cause;
    end();
  }
}

void JobRun::end() {
  ended_at_ = now();
  if (!stall_cause_) {
    flows_.end_job(job_.flow);
  }
  on_end_();
}

std::vector<traffic::JobProgram::Wait> JobRun::waits() const {
  return has_started_ ? program_->waits() : std::vector<traffic::JobProgram::Wait>();
}

Picoseconds JobRun::time_without_progress() const {
  if (writes_in_fabric_ == 0 || is_over()) {
    return {};
  }
  const Picoseconds last_delivery =
      flow_.last_delivery != kNever ? flow_.last_delivery : Picoseconds{};
  return now() - std::max(in_fabric_since_, last_delivery);
}

std::string JobRun::name_of(Rank rank) const {
  return fmt::format("rank {} ({})", raw(rank), platform_.topology()[job_.hosts[raw(rank)]].name);
}

}  // namespace verbena::platform
