#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdint>
#include <exception>
#include <functional>
#include <stdexcept>
#include <vector>

#include "verbena/rtl_models/sim/event_wheel.hpp"
#include "verbena/rtl_models/sim/report_queue.hpp"

namespace verbena::sim {

struct Packet;

enum class PartitionId : std::uint8_t {};
// It always runs on the thread of the SystemC kernel.
inline constexpr PartitionId kKernelPartition{0};
inline constexpr unsigned kMostPartitions = 64;

// Packets that are not in use, in two chains, so that whole chains can move between partitions.
struct FreePackets {
  Packet* first = nullptr;
  std::uint32_t count = 0;
  Packet* full_chain = nullptr;
};

// The nodes that one thread simulates, with their events and their free packets. During a window
// that thread touches no other node. Frames for other partitions wait in outboxes until the next.
struct Partition {
  // What the scheduler needs to plan the next window.
  struct alignas(kCacheLineBytes) Status {
    Picoseconds next_event = kNever;
    Picoseconds next_frame = kNever;  // no frame in the outboxes takes effect sooner
    std::bitset<kMostPartitions> frames_for;
    Picoseconds first_report = kNever;
    Picoseconds last_event;
    std::uint64_t events_fired = 0;
    bool needs_attention = false;  // it has an error or a chore
  };

  // `deliver(time)` will run in the other partition, before that simulates `time`.
  template <class Deliver>
  void send(PartitionId to, Picoseconds time, const Deliver& deliver) {
    if (time <= window_end) [[unlikely]] {
      throw std::logic_error("a frame takes effect sooner than its link's lookahead allows");
    }
    const auto index = static_cast<std::size_t>(to);
    outboxes[*filling][index].add(time, deliver);
    status.next_frame = std::min(status.next_frame, time);
    status.frames_for[index] = true;
  }

  Status status;
  Picoseconds window_end;  // its last cycle
  FreePackets free_packets;
  const unsigned* filling = nullptr;  // the half of `outboxes` that is not being read
  EventWheel wheel;
  alignas(kCacheLineBytes) std::array<std::vector<DeferredCalls>, 2> outboxes;  // by receiver
  ReportQueue reports;
  std::function<void()> chore;
  std::exception_ptr error;
};

// The partition whose events this thread is firing, or null.
inline constinit thread_local Partition* running_partition = nullptr;

}  // namespace verbena::sim
