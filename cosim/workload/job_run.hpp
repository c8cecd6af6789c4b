#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "verbena/cosim/workload/flows.hpp"
#include "verbena/cosim/workload/interconnect.hpp"
#include "verbena/cosim/workload/job_progress.hpp"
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
  JobProgress& progress() { return progress_; }
  const JobProgress& progress() const { return progress_; }
  std::vector<traffic::JobProgram::Wait> waits() const;
  // For how long it has had messages in the fabric, and none of their packets has arrived.
  Picoseconds time_without_progress() const;

 private:
  using Rank = traffic::Rank;

  using Slot = JobProgress::Slot;

  // Of one of a rank's sends, arrivals or timers.
  struct Id {
    Rank rank{};
    Slot slot{};
  };

  struct Send {
    Rank to{};
    traffic::MessageTag tag{};
    traffic::Token token{};
    std::uint64_t bytes_left = 0;  // to hand to the NIC
    traffic::Path path;
    Picoseconds next_write_at;
  };

  struct Arrival {
    Rank from{};
    traffic::MessageTag tag{};
    std::uint64_t bytes = 0;
  };

  // Only events of its own host, or of a host that is coupled to it, change it.
  struct RankHost final : chip::ChannelObserver {
    RankHost(JobRun& owner, Rank its_rank, NodeIndex index)
        : run(owner), rank(its_rank), host(index), calendar(owner.platform_.calendar(index)) {}

    void message_issued(std::uint64_t id, Picoseconds end) override;
    void message_sent(std::uint64_t id, WorkStatus status) override;

    JobRun& run;
    Rank rank;
    NodeIndex host;
    sim::Calendar& calendar;
    chip::MessageChannel* channel = nullptr;  // null unless its port is active
    PortRef port;
    formats::HostSettings times;
    Picoseconds post_to_data;
    Picoseconds cpu_free_at;
    Picoseconds rate_limit_free_at;
    std::map<Rank, std::uint64_t> unfinished_bytes;  // of messages that come as several writes
    SlotPool<Slot, Send> sends;
    SlotPool<Slot, Arrival> arrivals;
    SlotPool<Slot, traffic::Token> timers;
    std::uint64_t writes_in_fabric = 0;
    Picoseconds in_fabric_since;  // that count was last 0
  };

  Picoseconds now() const override { return platform_.calendar().now(); }
  void send(Rank from, Rank to, std::uint64_t bytes, traffic::MessageTag tag,
            traffic::Token token) override;
  void set_timer(Rank rank, Picoseconds time, traffic::Token token) override;
  void rank_done(Rank rank) override { progress_.rank_done(rank); }

  void start();
  void send_through_fabric(RankHost& sender, Send send, Picoseconds ready_at);
  void send_inside_server(RankHost& sender, const Send& send, Picoseconds ready_at);
  std::optional<traffic::Path> find_path(Rank from, Rank to);
  Picoseconds time_under_rate_limit(const RankHost& sender, const Send& send,
                                    std::uint64_t bytes) const;
  void post_writes(Id id);
  void write_completed(Id id, bool is_last, WorkStatus status);
  void write_arrived(NodeIndex receiver, const chip::ReceivedMessage& write);
  void cross_interconnect(Id id);

  // These call the program.
  void tell_issued(Id id);
  void tell_acknowledged(Id id);
  void tell_received(Id id);
  void tell_timer(Id id);

  RankHost& host_of(Rank rank) { return ranks_[raw(rank)]; }

  // What a sender needs of its receiver, apart from the state that the receiver's thread changes.
  struct Address {
    NodeIndex host;
    std::optional<Lid> lid;  // nothing unless its port is active
  };

  JobProgress progress_;
  Platform& platform_;
  Flows& flows_;
  Interconnect& interconnect_;
  const Flows::Flow& flow_;
  std::unique_ptr<traffic::JobProgram> program_;
  std::deque<RankHost> ranks_;
  std::vector<Address> addresses_;  // by rank
  std::unordered_map<NodeIndex, Rank> rank_on_;
  std::unordered_map<Lid, Rank> rank_at_;
  bool has_started_ = false;
};

}  // namespace verbena::platform
