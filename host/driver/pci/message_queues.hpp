#pragma once

#include <list>

#include "verbena/host/driver/pci/pci_slot.hpp"
#include "verbena/host/driver/pci/ring_memory.hpp"

namespace verbena::driver {

// The driver's ends of the function's message queues. Queues 2n and 2n + 1 share vector n.
class MessageQueues {
 public:
  using Queue = entries::Queue;
  static constexpr unsigned kVectors = (QueueMemory::kQueues + 1) / 2;

  explicit MessageQueues(PciSlot& slot);

  const std::shared_ptr<QueueMemory>& memory() const { return memory_; }

  // Gives the function the queues' addresses, and rings for what was posted before.
  void start();
  // Empties the queues, for a function that has forgotten them.
  void stop();

  // To a queue to the NIC. The entry waits in the driver while the ring is full.
  void post(Queue queue, entries::Entry entry, wire::ConstBytes body);
  std::size_t waiting(Queue queue) const { return ends_[raw(queue)].waiting.size(); }
  // Moves those entries to the ring, as far as the NIC has made room.
  void refill(Queue queue);

  // From a queue to the host. False if it is empty.
  bool take(Queue queue, entries::Entry& entry, std::vector<std::uint8_t>& body);

 private:
  struct Waiting {
    entries::Entry entry;
    std::vector<std::uint8_t> body;
  };

  struct End {
    std::uint32_t position = 0;
    std::list<Waiting> waiting;
  };

  bool put(Queue queue, entries::Entry entry, wire::ConstBytes body);
  void ring_doorbell(Queue queue, std::uint32_t position);

  PciSlot& slot_;
  std::shared_ptr<QueueMemory> memory_ = std::make_shared<QueueMemory>();
  std::array<End, QueueMemory::kQueues> ends_;
  bool started_ = false;
};

// Writes a register of BAR 0. `instance` picks a queue or a vector.
template <class Register>
void write_bar(PciSlot& slot, const Register& value, std::uint32_t instance = 0) {
  slot.write(pci::kBarAddress + Register::kPlace.address(instance), value.encode());
}

}  // namespace verbena::driver
