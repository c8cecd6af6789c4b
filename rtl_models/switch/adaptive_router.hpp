#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "verbena/firmware/regs/adaptive.hpp"
#include "verbena/rtl_models/chip/chip.hpp"

namespace verbena::chip {

// Picks a packet's port from its LID's group, by the queues here and by what the switches above
// have said, and tells the switches below about its own ways down. In a dragonfly it may
// pick a detour, as UGAL does.
class AdaptiveRouter {
 public:
  AdaptiveRouter(sim::Calendar& calendar, Chip& chip);

  void reset();
  // `fixed` is the LID's port in the linear table.
  PortNumber choose(Lid dlid, PortNumber fixed, PortNumber input);
  // The input under which the packet's VL is looked up in the SL2VL table of `output`. It differs
  // from the true one for the first two hops of a detour, which need other VLs than minimal routes.
  PortNumber sl2vl_input(const sim::Packet& packet, PortNumber output);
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
  void read(regs::adaptive::DetourTable, std::uint32_t first, wire::Bytes groups) const;
  void write(regs::adaptive::DetourTable, std::uint32_t first, wire::ConstBytes groups);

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
    bool may_detour = false;
  };

  struct Choice {
    PortNumber port{};
    Picoseconds wait = kNever;
  };

  static constexpr unsigned kPins = 1024;

  void decode_tables();
  bool is_usable(PortNumber port) const;
  Group* detours_of(Lid dlid, PortNumber input);
  PortNumber pick(Group& group, Group* detours, Lid dlid, PortNumber fixed, PortNumber input);
  Choice least_loaded(Group& group, Lid dlid, PortNumber input);
  Picoseconds wait_above(PortNumber port, Lid dlid) const;
  PortLoad load_of(const Group& group) const;
  void report(PortGroup number);
  void tell_those_below(LidRange range, PortLoad load);

  sim::Calendar& calendar_;
  Chip& chip_;
  regs::adaptive::Storage registers_;
  std::vector<std::uint8_t> group_memory_;  // these three grow on use
  std::vector<std::uint8_t> table_;
  std::vector<std::uint8_t> detour_table_;

  // The same, decoded on the first packet after a write.
  bool decoded_ = false;
  std::vector<Group> groups_;
  std::vector<std::vector<PortGroup>> watchers_;  // by port: the groups with it that lead down

  std::vector<std::vector<wire::LoadMessage>> heard_;  // by port: loaded ranges, in order
  std::vector<Pin> pins_;                              // by LID, modulo kPins
};

}  // namespace verbena::chip
