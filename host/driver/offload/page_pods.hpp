#pragma once

#include <map>

#include "verbena/firmware/wire/cpl.hpp"
#include "verbena/host/driver/offload/offload_device.hpp"
#include "verbena/host/driver/offload/socket.hpp"

namespace verbena::driver::toe {

// The card's memory of page pods, through which it finds the pages of DDP buffers.
class PagePods {
 public:
  struct Mapping {
    std::uint32_t tag = 0;
    std::uint32_t pods = 0;
    std::uint32_t bytes = 0;
    AddressSpace space{};
  };

  explicit PagePods(OffloadDevice& card) : card_(card) {}

  // Nothing if there is no room.
  std::optional<Mapping> map(Tid tid, const PlacementBuffer& buffer);
  // The card cannot reach the buffer after this.
  void unmap(const Mapping& mapping);

 private:
  OffloadDevice& card_;
  std::map<std::uint32_t, std::uint32_t> free_{{0, wire::cpl::page_pod::kCount}};  // first, count
  std::uint32_t mappings_made_ = 0;
};

}  // namespace verbena::driver::toe
