#pragma once

#include <tlm>

#include "verbena/firmware/wire/host_memory.hpp"
#include "verbena/firmware/wire/verbs_commands.hpp"

namespace verbena::pcie {

// What a DMA transaction carries beside its address. One without it is in the driver's own space.
struct DmaExtension final : tlm::tlm_extension<DmaExtension> {
  tlm::tlm_extension_base* clone() const override { return new DmaExtension(*this); }
  void copy_from(const tlm::tlm_extension_base& other) override {
    *this = dynamic_cast<const DmaExtension&>(other);
  }

  AddressSpace space = kDriverSpace;  // the PASID
  // Tells a program under `--clock sim` that it has something to react to.
  HostMemory::Purpose purpose = HostMemory::Purpose::kOther;
};

}  // namespace verbena::pcie
