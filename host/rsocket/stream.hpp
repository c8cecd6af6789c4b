#pragma once

#include "verbena/host/rsocket/options.hpp"
#include "verbena/host/rsocket/placement.hpp"
#include "verbena/host/rsocket/queue_pair.hpp"
#include "verbena/host/rsocket/rings.hpp"
#include "verbena/host/rsocket/rsocket.h"

namespace verbena::rsocket {

// The rsocket protocol on one queue pair. Nothing here waits: a transfer moves what it can.
class Stream {
 public:
  Stream(rdma_cm_id* id, const Options& options);

  Greeting greeting() const;
  // Settles the encoding, and with it options().
  void meet(const Greeting& peer);
  // The connection is established, so writes may be posted.
  void start();
  // Acts on completions, and returns whether there were any. Throws if the connection has broken.
  bool progress();

  // Each returns a number of bytes, 0 if it would have to wait.
  std::size_t send(std::span<const std::uint8_t> data);
  std::size_t place(std::span<const std::uint8_t> data, std::uint64_t offset);
  std::size_t peek(std::span<std::uint8_t> buffer) const { return inbound_.peek(buffer); }
  void consume(std::size_t bytes);

  void map(std::span<std::uint8_t> buffer, std::uint64_t offset);
  void unmap(std::span<std::uint8_t> buffer);
  void shut_down(bool reading, bool writing);
  // The connection is gone. What has arrived can still be read.
  void stop() { active_ = false; }

  bool has_data() const { return inbound_.readable() != 0; }
  bool can_place() const;
  bool can_send() const { return can_place() && window_.is_open(); }
  bool is_drained() const;
  bool is_reading() const { return reading_; }
  bool is_writing() const { return writing_; }

  const Options& options() const { return options_; }
  const vrs_counters& counters() const { return counters_; }
  QueuePair& queue_pair() { return queue_pair_; }

 private:
  void handle(const Completion& completion);
  std::span<std::uint8_t, kSgeBytes> next_sge() const;
  void take_sge();
  void take_mapping(std::uint32_t index);
  void post_updates();
  bool post_update();
  void post_entry(std::span<const std::uint8_t> entry, std::uint64_t table_offset, Message message);
  void post_bytes(std::span<const std::uint8_t> data, const Sge& target,
                  std::optional<Message> message);
  std::size_t write_size(std::size_t wanted, const Sge& target) const;

  Options options_;
  QueuePair queue_pair_;
  Buffer send_buffer_;
  Buffer receive_buffer_;
  Buffer tables_;   // the SGL and then the iomap table, which the peer writes
  Buffer entries_;  // on their way to the peer's tables, one for each send slot
  std::uint16_t credits_;
  ReceiveRing inbound_;
  SendRing outbound_;
  SendWindow window_;
  Exports exports_;
  Imports imports_;
  Greeting peer_;
  // Each starts at 1, since a greeting stands for the SGL's first entry.
  std::uint64_t sges_published_ = 1;
  std::uint64_t sges_taken_ = 1;
  std::size_t stock_write_limit_;
  std::optional<std::uint32_t> farewell_;  // a control message that is still to be posted
  vrs_counters counters_{.sgl_entries_used = 1};
  bool active_ = false;
  bool reading_ = true;
  bool writing_ = true;
};

}  // namespace verbena::rsocket
