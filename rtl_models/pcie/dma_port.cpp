#include "verbena/rtl_models/pcie/dma_port.hpp"

#include "verbena/firmware/wire/pci.hpp"
#include "verbena/rtl_models/sim/kernel_time.hpp"

namespace verbena::pcie {

DmaPort::DmaPort(const sim::Calendar& calendar, DmaSocket& socket, ErrorSink& errors)
    : calendar_(calendar), socket_(socket), errors_(errors) {
  access_.set_extension(&extension_);
}

DmaPort::~DmaPort() {
  access_.clear_extension(&extension_);
}

bool DmaPort::read(AddressSpace space, std::uint64_t address, wire::Bytes data) {
  return is_bus_master_ && move(tlm::TLM_READ_COMMAND, space, address, data, Purpose::kOther);
}

bool DmaPort::write(AddressSpace space, std::uint64_t address, wire::ConstBytes data,
                    Purpose purpose) {
  return is_bus_master_ && move(tlm::TLM_WRITE_COMMAND, space, address, data, purpose);
}

void DmaPort::ask_for_driver() {
  if (socket_.size() > 0) {
    move(tlm::TLM_WRITE_COMMAND, kDriverSpace, pci::kWakeAddress, entries::encode(std::uint32_t{}),
         Purpose::kOther);
  }
}

bool DmaPort::move(tlm::tlm_command command, AddressSpace space, std::uint64_t address,
                   wire::ConstBytes data, Purpose purpose) {
  if (data.empty()) {
    return true;
  }
  extension_.space = space;
  extension_.purpose = purpose;
  access_.set_command(command);
  access_.set_address(address);
  access_.set_data_ptr(const_cast<std::uint8_t*>(data.data()));
  access_.set_data_length(static_cast<unsigned>(data.size()));
  access_.set_streaming_width(static_cast<unsigned>(data.size()));
  access_.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
  sc_core::sc_time delay = sim::delay_until(calendar_.now());
  socket_->b_transport(access_, delay);
  if (access_.is_response_ok()) {
    return true;
  }
  errors_.report(entries::Error::kDmaFault, raw(space), address);
  return false;
}

}  // namespace verbena::pcie
