#pragma once

#include "verbena/firmware/regs/entries.hpp"

namespace verbena::entries {

// What an entry takes of a message queue's ring: its header, its body and the padding.
constexpr std::uint32_t bytes_in_ring(const Entry& entry) {
  constexpr std::uint32_t kUnit = kBytesOf<Entry>;
  return kUnit + (entry.length + kUnit - 1) / kUnit * kUnit;
}

}  // namespace verbena::entries

// A command's structure lies at the start of its SMP's data.
namespace verbena::command {

template <class Command>
void put(wire::Mad& mad, const Command& command) {
  static_assert(entries::kBytesOf<Command> <= wire::kMadBytes - wire::smp::kDataOffset);
  entries::store(wire::Bytes(mad).subspan(wire::smp::kDataOffset), command);
}

template <class Command>
Command get(const wire::Mad& mad) {
  return entries::load<Command>(wire::ConstBytes(mad).subspan(wire::smp::kDataOffset));
}

}  // namespace verbena::command
