#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "verbena/cosim/workload/flows.hpp"
#include "verbena/cosim/workload/interconnect.hpp"
#include "verbena/cosim/workload/job_observer.hpp"
#include "verbena/cosim/workload/slot_pool.hpp"
#include "verbena/host/workload/job_program.hpp"

namespace verbena::platform {

// Runs one job's program on its hosts. Each message is an RDMA write with immediate on the NIC's
// light contexts, unless it stays inside a server.
class JobRun final : private traffic::JobHosts {
 public:
  // The flows must have started. `on_end` is called when the job has finished or was given up.
  JobRun(Platform& platform, Flows& flows, Interconnect& interconnect, const formats::Job& job,
         std::unique_ptr<traffic::JobProgram> program, JobObserver& observer,
         std::function<void()> on_end);

  void start_at(Picoseconds time);
  // `cause` completes "Job NAME did not finish: ".
  void give_up(const std::string& cause);

  bool is_over() const { return ended_at_ != kNever; }
  Picoseconds ended_at() const { return ended_at_; }
  // Nothing unless it was given up.
  const std::optional<std::string>& stall_cause() const { return stall_cause_; }
  std::vector<traffic::JobProgram::Wait> waits() const;
  // For how long it has had messages in the fabric, and none of their packets has arrived.
  Picoseconds time_without_progress() const;

 private:
  using Rank = traffic::Rank;

  enum class SendId : std::uint32_t {};
  enum class ArrivalId : std::uint32_t {};
  enum class TimerId : std::uint32_t {};

  struct RankHost final : chip::ChannelObserver {
    RankHost(JobRun& owner, NodeIndex index) : run(owner), host(index) {}

    void message_issued(std::uint64_t id, Picoseconds end) override;
    void message_sent(std::uint64_t id, WorkStatus status) override;

    JobRun& run;
    NodeIndex host;
    chip::MessageChannel* channel = nullptr;  // null unless its port is active
    PortRef port;
    Lid lid = kNoLid;
    formats::HostSettings times;
    Picoseconds post_to_data;
    Picoseconds cpu_free_at;
    Picoseconds rate_limit_free_at;
    std::map<Rank, std::uint64_t> unfinished_bytes;  // of messages that come as several writes
  };

  struct Send {
    Rank from{};
    Rank to{};
    traffic::MessageTag tag{};
    JobObserver::MessageId observed{};
    traffic::Token token{};
    std::uint64_t bytes_left = 0;  // to hand to the NIC
    traffic::Path path;
    Picoseconds next_write_at;
  };

  struct Arrival {
    Rank from{};
    Rank to{};
    traffic::MessageTag tag{};
    std::uint64_t bytes = 0;
  };

  struct Timer {
    Rank rank{};
    JobObserver::TimerId observed{};
    traffic::Token token{};
  };

  Picoseconds now() const override { return calendar_.now(); }
  void send(Rank from, Rank to, std::uint64_t bytes, traffic::MessageTag tag,
            traffic::Token token) override;
  void set_timer(Rank rank, Picoseconds time, traffic::Token token) override;
  void rank_done(Rank rank) override;

  void start();
  void send_through_fabric(Send send, Picoseconds ready_at);
  void send_inside_server(Send send, Picoseconds ready_at);
  std::optional<traffic::Path> find_path(Rank from, Rank to);
  Picoseconds time_under_rate_limit(const Send& send, std::uint64_t bytes) const;
  void post_writes(SendId id);
  void write_completed(SendId id, bool is_last, WorkStatus status);
  void write_arrived(NodeIndex receiver, const chip::ReceivedMessage& write);
  void cross_interconnect(ArrivalId id);

  // These call the program.
  void tell_issued(SendId id);
  void tell_acknowledged(SendId id);
  void tell_received(ArrivalId id);
  void tell_timer(TimerId id);
  void check_for_idleness();

  void end();
  RankHost& host_of(Rank rank) { return ranks_[raw(rank)]; }
  std::string name_of(Rank rank) const;

  Platform& platform_;
  sim::Calendar& calendar_;
  Flows& flows_;
  Interconnect& interconnect_;
  const formats::Job& job_;
  const Flows::Flow& flow_;
  std::unique_ptr<traffic::JobProgram> program_;
  JobObserver& observer_;
  std::function<void()> on_end_;
  std::deque<RankHost> ranks_;
  std::unordered_map<NodeIndex, Rank> rank_on_;
  std::unordered_map<Lid, Rank> rank_at_;
  SlotPool<SendId, Send> sends_;
  SlotPool<ArrivalId, Arrival> arrivals_;
  SlotPool<TimerId, Timer> timers_;
  std::size_t ranks_left_;
  std::uint64_t writes_in_fabric_ = 0;
  Picoseconds in_fabric_since_;  // that count was last 0
  bool has_started_ = false;
  Picoseconds ended_at_ = kNever;
  std::optional<std::string> stall_cause_;
};

}  // namespace verbena::platform
