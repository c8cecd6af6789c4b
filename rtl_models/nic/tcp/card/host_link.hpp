#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "verbena/firmware/wire/cpl.hpp"
#include "verbena/rtl_models/sim/calendar.hpp"

namespace verbena::offload {

// The two queues between the host and the card. Each keeps its order and takes the bus's latency.
class HostLink {
 public:
  using ResponseHandler = std::function<void(wire::ConstBytes message)>;
  // Of a response that is yet to be written.
  enum class Place : std::uint64_t {};

  class Server {
   public:
    // If false, this request and all behind it wait for resume().
    virtual bool serve(wire::ConstBytes request) = 0;
    virtual void stalled() = 0;

   protected:
    ~Server() = default;
  };

  HostLink(sim::Calendar& calendar, Picoseconds latency, Server& server)
      : calendar_(calendar), latency_(latency), server_(server) {}

  // The host's side.
  void post(wire::ConstBytes request);
  void set_response_handler(ResponseHandler handler) { handler_ = std::move(handler); }

  bool is_stalled() const { return stalled_; }
  wire::ConstBytes stalled_request() const { return requests_.front().bytes; }
  void resume();

  // Queues a response of zeros, for the caller to fill in at once.
  wire::Bytes respond(wire::cpl::Opcode opcode, Tid tid, std::size_t size);
  // Later responses wait until it is filled, if only with nothing.
  Place reserve();
  void fill(Place place, wire::ConstBytes message);

  void reset();

 private:
  struct Message {
    Picoseconds due;
    std::vector<std::uint8_t> bytes;
  };

  void serve_requests();
  void deliver_responses();
  void schedule();

  sim::Calendar& calendar_;
  Picoseconds latency_;
  Server& server_;
  ResponseHandler handler_;
  std::deque<Message> requests_;
  std::deque<Message> responses_;
  std::uint64_t first_place_ = 0;
  bool stalled_ = false;
  bool serving_soon_ = false;
  bool delivering_soon_ = false;
};

}  // namespace verbena::offload
