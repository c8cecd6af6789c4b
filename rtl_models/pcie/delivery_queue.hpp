#pragma once

#include <list>
#include <vector>

#include "verbena/rtl_models/pcie/message_ring.hpp"

namespace verbena::pcie {

// The NIC's end of a message queue to the host. An entry lands in the ring once it has crossed the
// bus, all before it have landed, and the host has made room. An interrupt follows.
//
// Entries for a queue that is not enabled are dropped, unless no driver has yet made the function a
// bus master: then they wait for one.
class DeliveryQueue final : public MessageRing {
 public:
  struct Message {
    Picoseconds lands_at = kNever;  // kNever while it only keeps a place
    entries::Entry entry;
    std::vector<std::uint8_t> body;
  };

  // `most_waiting` entries may wait before it is_full(). `feeder` is the queue whose entries it
  // answers, which must pause until it is not.
  DeliveryQueue(const FunctionResources& function, entries::Queue id, std::size_t most_waiting,
                MessageRing* feeder = nullptr)
      : MessageRing(function, id), most_waiting_(most_waiting), feeder_(feeder) {}

  bool is_full() const { return waiting_.size() >= most_waiting_; }
  // Adds an entry, or drops it if the queue is full. It lands no sooner than `earliest`.
  void offer(const entries::Entry& entry, wire::ConstBytes body, Picoseconds earliest = {});
  // Adds an entry of zeros that is never dropped, for the caller to fill in at once. `payload`
  // bytes of users' data cross the bus with it, inside it or before it.
  wire::Bytes add(const entries::Entry& entry, std::uint32_t payload = 0);
  // Keeps a place. Later entries wait until it is filled, if only with nothing.
  Message& reserve() { return waiting_.emplace_back(); }
  void fill(Message& place, wire::ConstBytes body);

  void resume() override { schedule(); }
  // Lands all that the ring has room for, at once.
  void flush() { land(kNever - sim::kCycle); }
  void discard_waiting() { waiting_.clear(); }
  void reset();

 private:
  void restarted() override { schedule(); }
  std::uint32_t furthest_host_position() const override { return position_; }
  void doorbell_rung() override { schedule(); }

  Picoseconds book(std::uint32_t body_bytes, std::uint32_t payload) const;
  bool can_go(const Message& message) const;
  void schedule();
  void timer_expired();
  void land(Picoseconds time);
  void drop_entry();

  std::list<Message> waiting_;
  std::size_t most_waiting_;
  MessageRing* feeder_;
  bool lands_soon_ = false;
  bool has_reported_overrun_ = false;  // since an entry last landed
};

}  // namespace verbena::pcie
