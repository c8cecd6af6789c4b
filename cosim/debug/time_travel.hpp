#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "verbena/cosim/debug/checkpoints.hpp"
#include "verbena/cosim/debug/gdb_server.hpp"

namespace verbena::debug {

// Reverse execution. A run repeats exactly, so going back is running forward from a checkpoint.
// For reverse-continue, scouts first run the intervals between checkpoints, latest first, to find
// the last breakpoint or watchpoint that was passed.
class TimeTravel {
 public:
  // `why_not` is empty if this run can go backwards.
  TimeTravel(std::deque<GdbServer>& servers, const sim::Calendar& calendar, std::string why_not)
      : servers_(servers), calendar_(calendar), why_not_(std::move(why_not)) {}

  // Takes a checkpoint if one is due. Returns the halt to report if a journey ends here.
  std::optional<cpu::Halt> before_instruction(GdbServer& server);
  // True on the way from a checkpoint, when no GDB is to hear anything.
  bool is_replaying() const { return role_ != Checkpoints::Role::kCaller; }
  bool has_history() const { return !checkpoints_.all().empty(); }
  void forget_history() { checkpoints_.clear(); }
  // GDB has written a register or memory.
  void note_change() { has_changed_ = true; }
  // Returns true if a journey was under way, and has missed its target.
  bool run_is_ending();

  // Another process carries on, unless the core stays where it is: then this returns why.
  cpu::Halt go_back(GdbServer& server, bool by_one_instruction,
                    const std::function<bool()>& is_interrupted);

 private:
  struct Stop {
    cpu::Position position{};
    cpu::Halt halt;
  };

  // What a scout or a successor is to do.
  struct Errand {
    std::size_t server = 0;
    cpu::Position end{};       // of the interval that a scout searches
    std::optional<Stop> stop;  // the last one that it found, or the successor's target
    std::array<GdbServer::Saved, kMostCores> servers;
  };

  bool is_checkpoint_due();
  void take_checkpoint();
  void search(cpu::DebugTarget& core) const;
  bool find_last_stop(cpu::Position end, bool in_last_interval,
                      const std::function<bool()>& is_interrupted);
  std::size_t checkpoint_for(cpu::Position position) const;
  void arrive();

  std::deque<GdbServer>& servers_;
  const sim::Calendar& calendar_;
  std::string why_not_;
  Checkpoints checkpoints_;
  SharedMemory<Errand> errand_;
  Checkpoints::Role role_ = Checkpoints::Role::kCaller;
  Picoseconds last_look_ = kNever;  // at the CPU time
  bool has_changed_ = false;
};

}  // namespace verbena::debug
