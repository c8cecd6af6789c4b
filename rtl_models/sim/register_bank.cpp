#include "verbena/rtl_models/sim/register_bank.hpp"

namespace verbena::sim {

void RegisterBank::b_transport(tlm::tlm_generic_payload& access, sc_core::sc_time& delay) {
  if (access.get_byte_enable_ptr() != nullptr) {
    access.set_response_status(tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE);
    return;
  }
  delay_ = delay;
  const auto address = static_cast<std::uint32_t>(access.get_address());
  const wire::Bytes data(access.get_data_ptr(), access.get_data_length());
  const bool answered =
      address == access.get_address() &&
      ((access.is_write() ? write_registers(address, data) : read_registers(address, data)) ||
       access_elsewhere(access, delay));
  access.set_response_status(answered ? tlm::TLM_OK_RESPONSE : tlm::TLM_ADDRESS_ERROR_RESPONSE);
}

tlm::tlm_sync_enum RegisterBank::nb_transport_fw(tlm::tlm_generic_payload& access,
                                                 tlm::tlm_phase& /*phase*/,
                                                 sc_core::sc_time& delay) {
  b_transport(access, delay);
  return tlm::TLM_COMPLETED;
}

unsigned RegisterBank::transport_dbg(tlm::tlm_generic_payload& access) {
  const auto address = static_cast<std::uint32_t>(access.get_address());
  const wire::Bytes data(access.get_data_ptr(), access.get_data_length());
  const bool answered =
      access.is_read() && (read_registers(address, data) || peek_elsewhere(address, data));
  return answered ? access.get_data_length() : 0;
}

}  // namespace verbena::sim
