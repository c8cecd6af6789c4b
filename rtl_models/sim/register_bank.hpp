#pragma once

#include <cstdint>
#include <tlm>

#include "verbena/firmware/wire/field.hpp"

namespace verbena::sim {

// The TLM-2.0 target for a device's registers. A device derives from it and decodes the addresses.
// Reads are const, so transport_dbg can never disturb a run.
class RegisterBank : protected tlm::tlm_fw_transport_if<> {
 public:
  tlm::tlm_target_socket<> register_socket{"registers"};

  unsigned transport_dbg(tlm::tlm_generic_payload& access) final;

 protected:
  RegisterBank() { register_socket.bind(*this); }

  // Both return false if nothing answers.
  virtual bool read_registers(std::uint32_t address, wire::Bytes data) const = 0;
  virtual bool write_registers(std::uint32_t address, wire::ConstBytes data) = 0;

  // These two get what the others have not answered. The first may add wait states to `delay`.
  virtual bool access_elsewhere(tlm::tlm_generic_payload& /*access*/, sc_core::sc_time& /*delay*/) {
    return false;
  }
  virtual bool peek_elsewhere(std::uint32_t /*address*/, wire::Bytes /*data*/) { return false; }

  void b_transport(tlm::tlm_generic_payload& access, sc_core::sc_time& delay) override;

  // In a write: the initiator's time, which runs ahead of the calendar's.
  const sc_core::sc_time& access_delay() const { return delay_; }

 private:
  tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& access, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) final;
  bool get_direct_mem_ptr(tlm::tlm_generic_payload& /*access*/, tlm::tlm_dmi& /*dmi*/) final {
    return false;
  }

  sc_core::sc_time delay_;
};

// A level-sensitive interrupt input. A signal would change only when the kernel caught up.
class InterruptInput : public virtual sc_core::sc_interface {
 public:
  virtual void set_interrupt(bool high) = 0;
};

}  // namespace verbena::sim
