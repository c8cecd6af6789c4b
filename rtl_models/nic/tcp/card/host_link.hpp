#pragma once

#include <vector>

#include "verbena/firmware/wire/cpl.hpp"
#include "verbena/rtl_models/pcie/function.hpp"

namespace verbena::offload {

// The card's end of the two offload queues: work requests from the host, and CPL messages to it.
class HostLink final : public pcie::SubmissionQueue::Consumer {
 public:
  // Of a response that is yet to be written.
  using Place = pcie::DeliveryQueue::Message*;

  class Server {
   public:
    // If false, this request and all behind it wait for resume().
    virtual bool serve(wire::ConstBytes request) = 0;
    virtual void stalled() = 0;

   protected:
    ~Server() = default;
  };

  HostLink(pcie::Function& function, Server& server)
      : function_(function),
        responses_(function.to_host(entries::Queue::kOffloadToHost)),
        server_(server) {}

  bool has_room(entries::Queue /*queue*/) override { return !is_stalled() && !is_full(); }
  std::uint32_t payload_in(entries::Queue queue, wire::ConstBytes request) override;
  bool take(entries::Queue queue, const entries::Entry& entry, wire::ConstBytes request) override;

  bool is_stalled() const { return !stalled_request_.empty(); }
  wire::ConstBytes stalled_request() const { return stalled_request_; }
  void resume(bool request_was_refused);

  // Queues a response of zeros, for the caller to fill in at once. `payload` bytes of the
  // connection's data cross the bus with it.
  wire::Bytes respond(wire::cpl::Opcode opcode, Tid tid, std::size_t size,
                      std::uint32_t payload = 0);
  // Later responses wait until it is filled, if only with nothing.
  Place reserve() { return &responses_.reserve(); }
  void fill(Place place, wire::ConstBytes message) { responses_.fill(*place, message); }
  // True if the host has left many responses unread.
  bool is_full() const { return responses_.is_full(); }
  // The most data for one RX_DATA, so that several fit the host's ring.
  std::uint32_t largest_payload() const;

  void reset();

 private:
  pcie::Function& function_;
  pcie::DeliveryQueue& responses_;
  Server& server_;
  std::vector<std::uint8_t> stalled_request_;
};

}  // namespace verbena::offload
