#pragma once

#include "verbena/rtl_models/nic/iwarp/rdmap_receiver.hpp"
#include "verbena/rtl_models/nic/tcp/card/upper_layer.hpp"
#include "verbena/rtl_models/transport/ring.hpp"

namespace verbena::chip {

// A QP's life on one TCP connection, from RDMA_INIT to a Terminate or the close.
class RdmapStream {
 public:
  struct Termination {
    wire::rdmap::Cause cause{};
    bool sent = false;  // by this end
  };

  RdmapStream(IwarpResources& resources, QueuePairHost& host, Tid tid,
              const offload::UpperLayer::Binding& binding);
  RdmapStream(const RdmapStream&) = delete;
  RdmapStream& operator=(const RdmapStream&) = delete;

  Tid tid() const { return tid_; }
  // Takes what has arrived, completes what has been delivered, and sends what can go. After a
  // Termination only flush() is left.
  std::optional<Termination> step(bool may_send);
  // When step() next has something to do because data has crossed the host's bus, or kNever.
  Picoseconds next_due() const;
  void flush();

 private:
  // Received bytes whose DMA has yet to leave the NIC. They keep the TCP window closed.
  struct Unwritten {
    Picoseconds until;
    std::uint32_t bytes;
  };

  void reopen_window(bool force_ack);
  std::optional<Termination> receive(offload::Tcb& block);
  Termination take_terminate(wire::ConstBytes body);
  // `segment` is the one at fault, if one is.
  Termination terminate(wire::rdmap::Cause cause, wire::ConstBytes segment = {});

  IwarpResources& resources_;
  Tid tid_;
  RdmapSender sender_;
  RdmapReceiver receiver_;
  std::vector<std::uint8_t> arrived_;  // taken from TCP, from the start of an FPDU
  std::uint32_t position_;             // the sequence number of its first byte
  Ring<Unwritten> unwritten_;
  std::uint64_t fpdus_taken_ = 0;
  bool greeted_ = false;
};

}  // namespace verbena::chip
