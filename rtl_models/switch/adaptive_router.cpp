#include "verbena/rtl_models/switch/adaptive_router.hpp"

#include <algorithm>

#include "verbena/rtl_models/chip/growing_memory.hpp"

namespace verbena::chip {

using wire::adaptive_groups::kGroupBytes;

AdaptiveRouter::AdaptiveRouter(sim::Calendar& calendar, Chip& chip)
    : calendar_(calendar), chip_(chip), heard_(chip.port_count() + 1) {}

void AdaptiveRouter::reset() {
  registers_ = {};
  written(registers_.control);
}

PortNumber AdaptiveRouter::choose(Lid dlid, PortNumber fixed, PortNumber input) {
  const AdaptiveMode mode = registers_.control.mode;
  if (mode == AdaptiveMode::kOff || raw(dlid) >= table_.size() ||
      PortGroup{table_[raw(dlid)]} == kNoGroup) {
    return fixed;
  }
  decode_tables();
  Group& group = groups_[table_[raw(dlid)]];
  Group* detours = detours_of(dlid, input);
  // A manager that knows nothing of groups may have rerouted the LID.
  if ((group.ports.size() < 2 && detours == nullptr) ||
      !std::ranges::binary_search(group.ports, fixed)) {
    return fixed;
  }
  if (mode == AdaptiveMode::kFree) {
    return pick(group, detours, dlid, fixed, input);
  }
  pins_.resize(kPins);
  // Packets in transit must not follow a detour that those from hosts have pinned.
  const bool may_detour = detours != nullptr;
  Pin& pin = pins_[(raw(dlid) + (may_detour ? kPins / 2 : 0)) % kPins];
  if (pin.lid != dlid || pin.may_detour != may_detour || pin.until <= calendar_.now() ||
      pin.port == input || !is_usable(pin.port)) {
    pin = {calendar_.now() + nanoseconds(registers_.hold.nanoseconds), dlid,
           pick(group, detours, dlid, fixed, input), may_detour};
  }
  return pin.port;
}

PortNumber AdaptiveRouter::sl2vl_input(const sim::Packet& packet, PortNumber output) {
  const auto input = static_cast<PortNumber>(packet.input);
  if (registers_.detour.sources == kNoGroup) {
    return input;
  }
  if (const Group* detours = detours_of(packet.dlid, input);
      detours != nullptr && std::ranges::binary_search(detours->ports, output)) {
    return output;
  }
  return raw(packet.vl) % 2 == 1 ? kManagementPort : input;
}

// Null if a packet from this input may not start a detour.
AdaptiveRouter::Group* AdaptiveRouter::detours_of(Lid dlid, PortNumber input) {
  const PortGroup sources = registers_.detour.sources;
  if (sources == kNoGroup || raw(dlid) >= table_.size() ||
      table_[raw(dlid)] >= detour_table_.size()) {
    return nullptr;
  }
  decode_tables();
  const PortGroup detours{detour_table_[table_[raw(dlid)]]};
  return detours != kNoGroup && std::ranges::binary_search(groups_[raw(sources)].ports, input)
             ? &groups_[raw(detours)]
             : nullptr;
}

// A detour crosses two global links in place of one, so its queue counts twice. The bias keeps
// packets on minimal routes while queues only come and go.
PortNumber AdaptiveRouter::pick(Group& group, Group* detours, Lid dlid, PortNumber fixed,
                                PortNumber input) {
  const Choice minimal = least_loaded(group, dlid, input);
  const Choice detour = detours != nullptr ? least_loaded(*detours, dlid, input) : Choice{};
  if (detour.wait != kNever) {
    const Picoseconds bias =
        chip_.port(detour.port).time_on_wire(kBlockBytes) * registers_.detour.bias;
    if (detour.wait * 2 + bias < minimal.wait) {
      return detour.port;
    }
  }
  return minimal.wait != kNever ? minimal.port : fixed;
}

bool AdaptiveRouter::is_usable(PortNumber port) const {
  return chip_.port(port).state() == PortState::kActive;
}

AdaptiveRouter::Choice AdaptiveRouter::least_loaded(Group& group, Lid dlid, PortNumber input) {
  Choice best;
  const auto size = static_cast<unsigned>(group.ports.size());
  const unsigned first = group.turn;
  for (unsigned step = 0; step < size && best.wait > Picoseconds{}; ++step) {
    const unsigned place = (first + step) % size;
    const PortNumber port = group.ports[place];
    if (port == input || !is_usable(port)) {
      continue;
    }
    if (const Picoseconds wait = chip_.port(port).egress().backlog() + wait_above(port, dlid);
        wait < best.wait) {
      best = {port, wait};
      group.turn = place + 1;
    }
  }
  return best;
}

// A message does not say how far past its threshold a queue is. Overload counts for several times
// as much, or a short queue here would outweigh a long one there.
Picoseconds AdaptiveRouter::wait_above(PortNumber port, Lid dlid) const {
  constexpr std::uint32_t kOverloadWeight = 4;
  const auto& heard = heard_[raw(port)];
  const auto message = std::ranges::lower_bound(heard, dlid, {}, &wire::LoadMessage::last);
  if (message == heard.end() || message->first > dlid || !registers_.control.load_messages) {
    return {};
  }
  const std::uint32_t blocks = message->load == PortLoad::kLoaded
                                   ? registers_.rising.loaded
                                   : registers_.rising.overloaded * kOverloadWeight;
  return chip_.port(port).time_on_wire(blocks * kBlockBytes);
}

void AdaptiveRouter::load_heard(PortNumber port, const wire::LoadMessage& message) {
  if (message.rank <= registers_.control.rank) {
    return;
  }
  auto& heard = heard_[raw(port)];
  const auto place =
      heard.erase(std::ranges::lower_bound(heard, message.first, {}, &wire::LoadMessage::last),
                  std::ranges::upper_bound(heard, message.last, {}, &wire::LoadMessage::first));
  if (message.load != PortLoad::kUnloaded) {
    heard.insert(place, message);
  }
}

// The other end may be another switch than before, and the port's queue was emptied.
void AdaptiveRouter::port_activated(PortNumber port) {
  heard_[raw(port)].clear();
  queue_changed(port);
}

void AdaptiveRouter::queue_changed(PortNumber port) {
  if (!registers_.control.load_messages) {
    return;
  }
  decode_tables();
  for (const PortGroup number : watchers_[raw(port)]) {
    Group& group = groups_[raw(number)];
    if (!group.report_due && load_of(group) != group.told) {
      group.report_due = true;
      calendar_.at<&AdaptiveRouter::report>(std::max(calendar_.now(), group.quiet_until), this,
                                            number);
    }
  }
}

// That of its best port. A level ends well below where it began, so that it does not flap.
PortLoad AdaptiveRouter::load_of(const Group& group) const {
  std::uint32_t queued = UINT32_MAX;
  for (const PortNumber port : group.ports) {
    if (is_usable(port)) {
      queued = std::min(queued, raw(chip_.port(port).egress().queued_blocks()));
    }
  }
  if (queued >= registers_.rising.overloaded) {
    return PortLoad::kOverloaded;
  }
  if (queued >= registers_.rising.loaded) {
    return std::max(group.told, PortLoad::kLoaded);
  }
  return queued < registers_.falling.unloaded ? PortLoad::kUnloaded
                                              : std::min(group.told, PortLoad::kLoaded);
}

void AdaptiveRouter::report(PortGroup number) {
  decode_tables();
  Group& group = groups_[raw(number)];
  const PortLoad load = load_of(group);
  if (std::exchange(group.report_due, false) && load != group.told) {
    group.told = load;
    group.quiet_until = calendar_.now() + nanoseconds(registers_.interval.nanoseconds);
    for (const LidRange range : group.ranges) {
      tell_those_below(range, load);
    }
  }
}

void AdaptiveRouter::tell_those_below(LidRange range, PortLoad load) {
  for (const PortNumber port : groups_[raw(kNoGroup)].ports) {
    chip_.port(port).egress().send_load({range.first, range.last, registers_.control.rank, load});
  }
}

void AdaptiveRouter::decode_tables() {
  if (std::exchange(decoded_, true)) {
    return;
  }
  if (std::ranges::any_of(groups_, [](const Group& old) { return old.told != PortLoad{}; })) {
    tell_those_below({kNoLid, kLastUnicastLid}, PortLoad::kUnloaded);
  }
  groups_.assign(kPortGroups, {});
  for (std::size_t bit = 0; bit < group_memory_.size() * 8; ++bit) {
    const std::size_t port = bit % (std::size_t{kGroupBytes} * 8);
    if ((group_memory_[bit / 8] >> bit % 8 & 1) != 0 && port >= 1 && port <= chip_.port_count()) {
      groups_[bit / 8 / kGroupBytes].ports.push_back(static_cast<PortNumber>(port));
    }
  }

  // LIDs without a group do not end a range: nobody asks about them.
  const std::vector<PortNumber>& below = groups_[raw(kNoGroup)].ports;
  PortGroup previous = kNoGroup;
  for (std::size_t index = 0; index < table_.size(); ++index) {
    const PortGroup number{table_[index]};
    const auto lid = static_cast<Lid>(index);
    if (number == kNoGroup) {
      continue;
    }
    Group& group = groups_[raw(number)];
    if (std::exchange(previous, number) == number && !group.ranges.empty()) {
      group.ranges.back().last = lid;
    } else if (std::ranges::includes(below, group.ports)) {
      group.ranges.push_back({lid, lid});
    }
  }
  watchers_.assign(chip_.port_count() + 1, {});
  for (unsigned number = 0; number < kPortGroups; ++number) {
    if (!groups_[number].ranges.empty()) {
      for (const PortNumber port : groups_[number].ports) {
        watchers_[raw(port)].push_back(static_cast<PortGroup>(number));
      }
    }
  }
}

void AdaptiveRouter::written(const regs::adaptive::Control& /*control*/) {
  group_memory_.clear();
  table_.clear();
  detour_table_.clear();
  pins_.clear();
  decoded_ = false;
  decode_tables();
}

void AdaptiveRouter::read(regs::adaptive::Groups /*tag*/, std::uint32_t offset,
                          wire::Bytes data) const {
  read_growing(group_memory_, offset, data, 0);
}

void AdaptiveRouter::write(regs::adaptive::Groups /*tag*/, std::uint32_t offset,
                           wire::ConstBytes data) {
  write_growing(group_memory_, offset, data, 0);
  decoded_ = false;
}

void AdaptiveRouter::read(regs::adaptive::GroupTable /*tag*/, std::uint32_t first,
                          wire::Bytes groups) const {
  read_growing(table_, first, groups, raw(kNoGroup));
}

void AdaptiveRouter::write(regs::adaptive::GroupTable /*tag*/, std::uint32_t first,
                           wire::ConstBytes groups) {
  write_growing(table_, first, groups, raw(kNoGroup));
  decoded_ = false;
}

void AdaptiveRouter::read(regs::adaptive::DetourTable /*tag*/, std::uint32_t first,
                          wire::Bytes groups) const {
  read_growing(detour_table_, first, groups, raw(kNoGroup));
}

void AdaptiveRouter::write(regs::adaptive::DetourTable /*tag*/, std::uint32_t first,
                           wire::ConstBytes groups) {
  write_growing(detour_table_, first, groups, raw(kNoGroup));
}

}  // namespace verbena::chip
