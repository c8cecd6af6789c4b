#pragma once

#include <memory>

#include "verbena/host/driver/device.hpp"

namespace verbena::driver {

// An IOMMU address space for one memory region, which shows a program's memory less the ranges that
// the program has unmapped since it registered them. It is mapped for as long as this lasts.
class SpaceWithHoles {
 public:
  SpaceWithHoles(DmaMapper& iommu, std::shared_ptr<HostMemory> memory);
  ~SpaceWithHoles() { iommu_.unmap_memory(space_); }
  SpaceWithHoles(const SpaceWithHoles&) = delete;
  SpaceWithHoles& operator=(const SpaceWithHoles&) = delete;

  AddressSpace space() const { return space_; }
  void add(std::uint64_t start, std::uint64_t length);

 private:
  class View;  // NOLINT(cppcoreguidelines-virtual-class-destructor): it is final

  DmaMapper& iommu_;
  std::shared_ptr<View> view_;
  AddressSpace space_;
};

}  // namespace verbena::driver
