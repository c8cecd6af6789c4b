#pragma once

#include <rdma/rdma_cma.h>

#include <optional>
#include <span>

#include "verbena/host/rsocket/encoding.hpp"
#include "verbena/host/rsocket/system.hpp"

namespace verbena::rsocket {

using MemoryRegion = Owned<ibv_mr, ibv_dereg_mr>;

// Zeroed pages of their own, registered.
class Buffer {
 public:
  Buffer(ibv_pd* domain, std::size_t size, int access);

  std::span<std::uint8_t> bytes() const { return {pages_.get(), region_->length}; }
  ibv_sge local(std::size_t offset, std::size_t size) const;
  Sge remote(std::size_t offset, std::size_t size) const;

 private:
  struct Unmapper {
    std::size_t size;
    void operator()(std::uint8_t* pages) const;
  };

  std::unique_ptr<std::uint8_t, Unmapper> pages_;
  MemoryRegion region_;
};

struct Write {
  ibv_sge source{};
  std::uint64_t address = 0;
  std::uint32_t key = 0;
  std::optional<Message> message;
  std::uint32_t tag = 0;  // comes back in the completion
};

struct Completion {
  ibv_wc_status status;
  std::optional<Message> message;  // from the peer; else one of our writes has ended
  // That came with the message. iWARP does not say.
  std::optional<std::uint32_t> bytes;
  std::uint32_t tag;
};

// An RC queue pair that carries RDMA writes, with messages as their immediate data. iWARP has none,
// so there a message follows its write as a send. The queue pair has a protection domain of its
// own, so that a peer's keys open nothing of another connection.
class QueuePair {
 public:
  static constexpr std::uint32_t kSendDepth = 256;

  // The device may allow fewer receives.
  QueuePair(rdma_cm_id* id, std::uint32_t receive_depth);

  ibv_pd* domain() const { return domain_.get(); }
  std::uint32_t receive_depth() const { return receive_depth_; }
  std::uint32_t free_slots() const { return kSendDepth - in_flight_; }
  // Below kSendDepth, and shared with no write in flight.
  std::uint32_t next_slot() const { return next_slot_; }

  void post(Write write);
  std::optional<Completion> poll();

  int descriptor() const { return channel_->fd; }
  // Makes the next completion turn descriptor() readable, until take_event().
  void arm();
  void take_event();

 private:
  void post_receive(std::uint32_t slot);
  Message take_message(const ibv_wc& entry);

  Owned<ibv_pd, ibv_dealloc_pd> domain_;
  Owned<ibv_comp_channel, ibv_destroy_comp_channel> channel_;
  Owned<ibv_cq, ibv_destroy_cq> completions_;
  std::optional<Buffer> inbox_;  // on iWARP: a word for each receive
  Owned<rdma_cm_id, rdma_destroy_qp> id_;
  std::uint32_t receive_depth_ = 0;
  std::uint32_t max_inline_ = 0;
  std::uint32_t in_flight_ = 0;
  std::uint32_t next_slot_ = 0;
  bool armed_ = false;
};

}  // namespace verbena::rsocket
