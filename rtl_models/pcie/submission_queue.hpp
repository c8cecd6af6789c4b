#pragma once

#include <vector>

#include "verbena/rtl_models/pcie/message_ring.hpp"

namespace verbena::pcie {

// The NIC's end of a message queue from the host. It fetches the entries that a doorbell announces,
// and hands them on in order.
class SubmissionQueue final : public MessageRing {
 public:
  // Enough for the largest work request: 64 KiB of TX_DATA.
  static constexpr std::uint32_t kLongestBody = 128 * 1024;

  class Consumer {
   public:
    // If not, the queue waits for resume().
    virtual bool has_room(entries::Queue queue) = 0;
    // How many of an entry's bytes are users' data.
    virtual std::uint32_t payload_in(entries::Queue queue, wire::ConstBytes body) = 0;
    // False if the entry is malformed.
    virtual bool take(entries::Queue queue, const entries::Entry& entry, wire::ConstBytes body) = 0;

   protected:
    ~Consumer() = default;
  };

  SubmissionQueue(const FunctionResources& function, entries::Queue id, Consumer& consumer)
      : MessageRing(function, id), consumer_(consumer) {}

  // Goes on in an event of its own, so the consumer may call it at any time.
  void resume() override;
  void reset() { reset_registers(); }

 private:
  // Events cannot be cancelled, so each names the restart that it follows.
  struct Announcement {
    std::uint32_t restart;
    std::uint32_t position;
  };

  void restarted() override;
  std::uint32_t furthest_host_position() const override { return position_ + ring_bytes(); }
  void doorbell_rung() override;

  void round_trip_ended(Announcement announcement);
  void serve();
  void serve_at(Picoseconds time);
  void timer_expired();
  bool fetch_entry();
  void send_interrupt(std::uint32_t restart);

  Consumer& consumer_;
  std::uint32_t restarts_ = 0;
  std::uint32_t fetchable_ = 0;  // the position up to which a read's round trip has passed
  Picoseconds fetchable_at_;
  entries::Entry entry_;  // the one in hand
  std::vector<std::uint8_t> body_;
  std::uint32_t entry_position_ = 0;
  Picoseconds entry_ready_at_ = kNever;  // kNever if none is in hand
  bool serves_soon_ = false;
};

}  // namespace verbena::pcie
