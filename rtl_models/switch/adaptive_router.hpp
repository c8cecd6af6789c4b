#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "verbena/firmware/regs/adaptive.hpp"
#include "verbena/rtl_models/chip/chip.hpp"

namespace verbena::chip {

// Picks a packet's port from its LID's group, by the queues here and by what the switches above
// have said, and tells the switches below about its own ways down.
class AdaptiveRouter {
 public:
  AdaptiveRouter(sim::Calendar& calendar, Chip& chip);

  void reset();
  // `fixed` is the LID's port in the linear table.
  PortNumber choose(Lid dlid, PortNumber fixed, PortNumber input);
  // A packet has joined the port's queue, or has left it.
  void queue_changed(PortNumber port);
  void load_heard(PortNumber port, const wire::LoadMessage& message);
  void port_activated(PortNumber port);

  regs::adaptive::Storage& registers() { return registers_; }

  // The handlers of the register block.
  void written(const regs::adaptive::Control& control);
  void read(regs::adaptive::Groups, std::uint32_t offset, wire::Bytes data) const;
  void write(regs::adaptive::Groups, std::uint32_t offset, wire::ConstBytes data);
  void read(regs::adaptive::GroupTable, std::uint32_t first, wire::Bytes groups) const;
  void write(regs::adaptive::GroupTable, std::uint32_t first, wire::ConstBytes groups);

 private:
  struct LidRange {
    Lid first;
    Lid last;
  };

  struct Group {
    std::vector<PortNumber> ports;
    unsigned turn = 0;             // where the search starts, so that ties go round
    std::vector<LidRange> ranges;  // empty unless it leads down
    PortLoad told = PortLoad::kUnloaded;
    Picoseconds quiet_until;
    bool report_due = false;
  };

  struct Pin {
    Picoseconds until;
    Lid lid{};
    PortNumber port{};
  };

  static constexpr unsigned kPins = 1024;

  void decode_tables();
  bool is_usable(PortNumber port) const;
  PortNumber least_loaded(Group& group, Lid dlid, PortNumber fixed, PortNumber input);
  Picoseconds wait_above(PortNumber port, Lid dlid) const;
  PortLoad load_of(const Group& group) const;
  void report(PortGroup number);
  void tell_those_below(LidRange range, PortLoad load);

  sim::Calendar& calendar_;
  Chip& chip_;
  regs::adaptive::Storage registers_;
  std::vector<std::uint8_t> group_memory_;  // these two grow on use
  std::vector<std::uint8_t> table_;

  // The same, decoded on the first packet after a write.
  bool decoded_ = false;
  std::vector<Group> groups_;
  std::vector<std::vector<PortGroup>> watchers_;  // by port: the groups with it that lead down

  std::vector<std::vector<wire::LoadMessage>> heard_;  // by port: loaded ranges, in order
  std::vector<Pin> pins_;                              // by LID, modulo kPins
};

}  // namespace verbena::chip
