#include "verbena/rtl_models/pcie/interrupts.hpp"

namespace verbena::pcie {

void Interrupts::raise(std::uint8_t vector) {
  if (config_.msix().enable) {
    pending_.bits.value |= 1U << vector;
    send_pending();
  }
}

void Interrupts::send_pending() {
  if (!config_.msix().enable || config_.msix().mask_all || !dma_.is_bus_master()) {
    return;
  }
  for (unsigned vector = 0; pending_.bits.value >> vector != 0; ++vector) {
    const regs::msix::Storage& entry = table_[vector];
    if ((pending_.bits.value >> vector & 1) != 0 && !entry.control.masked) {
      pending_.bits.value &= ~(std::uint64_t{1} << vector);
      const std::uint64_t address =
          std::uint64_t{entry.address_high.value} << 32 | entry.address_low.value;
      // A vector that faults masks itself, or its error event's interrupt could fault for ever.
      table_[vector].control.masked =
          !dma_.write(kDriverSpace, address, entries::encode(entry.data.value));
    }
  }
}

void Interrupts::reset() {
  table_ = {};
  pending_ = {};
}

bool Interrupts::read_registers(std::uint32_t offset, wire::Bytes data) const {
  if (constexpr regs::Window kTable = regs::msix::kWindow; kTable.holds(offset)) {
    return decode_read(table_[kTable.instance(offset)], *this, kTable.offset(offset), data);
  }
  constexpr regs::Window kPending = regs::msix_pending::kWindow;
  return kPending.holds(offset) && decode_read(pending_, *this, kPending.offset(offset), data);
}

bool Interrupts::write_registers(std::uint32_t offset, wire::ConstBytes data) {
  constexpr regs::Window kTable = regs::msix::kWindow;
  return kTable.holds(offset) &&
         decode_write(table_[kTable.instance(offset)], *this, kTable.offset(offset), data);
}

}  // namespace verbena::pcie
