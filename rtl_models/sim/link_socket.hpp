#pragma once

#include <tlm>

#include "verbena/rtl_models/sim/link_frame.hpp"

namespace verbena::sim {

// A chip has one link socket for all its ports. It sends on the forward path and receives on the
// backward path. Each frame is a single BEGIN_REQ that completes at once; its delay says when its
// first byte leaves, or arrives.
struct LinkProtocol {
  using tlm_payload_type = LinkFrame;
  using tlm_phase_type = tlm::tlm_phase;
};

using LinkSocket = tlm::tlm_initiator_socket<32, LinkProtocol>;
using CableSocket = tlm::tlm_target_socket<32, LinkProtocol>;

// What binds to a LinkSocket.
class LinkReceiver : public tlm::tlm_bw_transport_if<LinkProtocol> {
  void invalidate_direct_mem_ptr(sc_dt::uint64 /*start*/, sc_dt::uint64 /*end*/) final {}
};

// What binds to a CableSocket.
class CableReceiver : public tlm::tlm_fw_transport_if<LinkProtocol> {
  void b_transport(LinkFrame& frame, sc_core::sc_time& delay) final {
    tlm::tlm_phase phase = tlm::BEGIN_REQ;
    nb_transport_fw(frame, phase, delay);
  }
  bool get_direct_mem_ptr(LinkFrame& /*frame*/, tlm::tlm_dmi& /*dmi*/) final { return false; }
  unsigned transport_dbg(LinkFrame& /*frame*/) final { return 0; }
};

}  // namespace verbena::sim
