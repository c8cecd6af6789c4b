#pragma once

#include <functional>
#include <list>
#include <optional>
#include <vector>

#include "verbena/rtl_models/pcie/dma_port.hpp"

namespace verbena::chip {

// When a queue pair's DMA write takes effect, and whose it is.
struct Landing {
  std::optional<Picoseconds> time;  // none is at once
  ContextNumber qp{};
};

// Queue pairs' DMA writes that are still crossing the bus, in order.
//
// The InfiniBand transport executes a packet only after the bus's latency, so what that writes
// needs no place here. iWARP executes a segment on arrival, and an unacknowledged send completes as
// it leaves, so theirs do.
class PostedWrites {
 public:
  using Purpose = HostMemory::Purpose;

  // `faulted` hears of a QP whose write the IOMMU refused when it landed.
  PostedWrites(sim::Calendar& calendar, pcie::DmaPort& dma,
               std::function<void(ContextNumber)> faulted)
      : calendar_(calendar), dma_(dma), faulted_(std::move(faulted)) {}

  pcie::DmaPort& dma() const { return dma_; }
  // False only if a write that lands at once is refused.
  bool write(AddressSpace space, std::uint64_t address, wire::ConstBytes data, Purpose purpose,
             const Landing& landing);
  // When all that has been posted will have landed.
  Picoseconds last_landing() const { return last_landing_; }
  void land_all() { land(kNever); }

 private:
  struct Write {
    Picoseconds time;
    ContextNumber qp{};
    AddressSpace space{};
    std::uint64_t address = 0;
    std::vector<std::uint8_t> data;
    Purpose purpose{};
  };

  void land_due() { land(calendar_.now()); }
  void land(Picoseconds time);

  sim::Calendar& calendar_;
  pcie::DmaPort& dma_;
  std::function<void(ContextNumber)> faulted_;
  std::list<Write> writes_;
  Picoseconds last_landing_;
};

}  // namespace verbena::chip
