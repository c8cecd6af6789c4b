#pragma once

#include <functional>
#include <memory>

#include "verbena/firmware/wire/host_memory.hpp"
#include "verbena/firmware/wire/pci.hpp"
#include "verbena/firmware/wire/verbs_commands.hpp"

namespace verbena::driver {

// One DMA of the function, as the IOMMU sees it.
struct DmaAccess {
  AddressSpace space{};
  std::uint64_t address = 0;
  std::uint32_t bytes = 0;
  bool is_write = false;
};

// All that a driver has of its chip: one PCIe function, behind the host's IOMMU. Accesses reach the
// function in order. No call here calls back before it has returned.
class PciSlot {
 public:
  // The driver that is bound to the function.
  class Owner {
   public:
    virtual void interrupt(std::uint32_t vector) = 0;
    // This comes in the middle of the DMA.
    virtual void dma_refused(const DmaAccess& fault) = 0;
    // The chip has lost all its state, its configuration space included. Writes that were still
    // crossing the bus are lost.
    virtual void power_cycled() = 0;

   protected:
    ~Owner() = default;
  };

  virtual void set_owner(Owner& owner) = 0;

  // 32 bits of configuration or memory space; wire/pci.hpp has the addresses. A write is posted.
  virtual void write(std::uint64_t address, std::uint32_t value) = 0;
  // `then` gets pci::kNoAnswer if nothing answers.
  virtual void read(std::uint64_t address, std::function<void(std::uint32_t)> then) = 0;

  // The IOMMU's entries. These act at once.
  virtual void map(AddressSpace space, std::shared_ptr<HostMemory> memory) = 0;
  virtual void unmap(AddressSpace space) = 0;
  // Unmaps every space, and posts a function level reset. Once that has reached the function,
  // kDriverSpace is `memory`. DMA until then is refused without a report.
  virtual void reset_function(std::shared_ptr<HostMemory> memory) = 0;

 protected:
  ~PciSlot() = default;
};

}  // namespace verbena::driver
