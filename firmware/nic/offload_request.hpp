#pragma once

#include "verbena/firmware/nic/tcp_engine.hpp"

namespace verbena::firmware {

// The work request in the inbox. A malformed one ends the connection that it names, and no other.
class OffloadRequest {
 public:
  OffloadRequest(hal::Hal& hal, std::uint32_t length);

  void serve();

 private:
  using Operation = TcpEngine::Operation;

  // Each of these finishes the request, unless it returns false for a malformed one.
  bool serve_cpl();
  bool serve_for_connection(wire::cpl::Opcode opcode);
  bool open(bool listens);
  bool close_listener();
  bool answer_syn();
  bool get_tcb();
  bool set_tcb_field();
  bool set_next_hop();
  bool set_uplink();
  bool enter_rdma_mode();
  void refuse();

  // Not a listener.
  bool select_connection();
  void apply_options(TcbChanges changes, const wire::cpl::Opt2* opt2, unsigned most_mtu_index);

  hal::Hal& hal_;
  TcpEngine engine_;
  std::uint32_t length_;
  std::array<std::uint8_t, wire::cpl::rdma_init::kBytes> bytes_{};  // the longest
  std::uint32_t id_ = 0;
};

}  // namespace verbena::firmware
