#pragma once

#include <functional>
#include <tlm>

namespace verbena::pcie {

using DmaSocket =
    tlm::tlm_initiator_socket<32, tlm::tlm_base_protocol_types, 1, sc_core::SC_ZERO_OR_MORE_BOUND>;
using RegisterSocket =
    tlm::tlm_target_socket<32, tlm::tlm_base_protocol_types, 1, sc_core::SC_ZERO_OR_MORE_BOUND>;

// Both ends of a PCIe link are a target and an initiator of blocking transactions. This supplies
// the rest of TLM-2.0's interfaces.
class BlockingEnd : public tlm::tlm_fw_transport_if<>, public tlm::tlm_bw_transport_if<> {
 public:
  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& access, tlm::tlm_phase& /*phase*/,
                                     sc_core::sc_time& delay) final {
    b_transport(access, delay);
    return tlm::TLM_COMPLETED;
  }
  bool get_direct_mem_ptr(tlm::tlm_generic_payload& /*access*/, tlm::tlm_dmi& /*dmi*/) final {
    return false;
  }
  unsigned transport_dbg(tlm::tlm_generic_payload& /*access*/) final { return 0; }
  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& /*access*/,
                                     tlm::tlm_phase& /*phase*/, sc_core::sc_time& /*delay*/) final {
    return tlm::TLM_COMPLETED;
  }
  void invalidate_direct_mem_ptr(sc_dt::uint64 /*start*/, sc_dt::uint64 /*end*/) final {}
};

// A chip's two sockets to its host. They exist from elaboration, while the function behind them is
// built on first use. They stay unbound if a user's own function takes the slot.
class Sockets final : private BlockingEnd {
 public:
  using Target = std::function<void(tlm::tlm_generic_payload&)>;

  explicit Sockets(Target target) : target_(std::move(target)) {
    registers.bind(static_cast<tlm::tlm_fw_transport_if<>&>(*this));
    dma.bind(static_cast<tlm::tlm_bw_transport_if<>&>(*this));
  }

  RegisterSocket registers{"host_registers"};
  DmaSocket dma{"host_dma"};

 private:
  void b_transport(tlm::tlm_generic_payload& access, sc_core::sc_time& /*delay*/) override {
    target_(access);
  }

  Target target_;
};

}  // namespace verbena::pcie
