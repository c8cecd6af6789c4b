#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "verbena/firmware/wire/cpl.hpp"
#include "verbena/host/driver/offload/offload_device.hpp"

namespace verbena::driver::toe {

// The card's L2T. Connections to one link address share an entry.
class NextHops {
 public:
  explicit NextHops(OffloadDevice& card) : card_(card) {}

  // Nothing if every entry is held.
  std::optional<L2tIndex> hold(LinkAddress address) {
    if (!indexes_.contains(address) && !write(address)) {
      return std::nullopt;
    }
    const L2tIndex index = indexes_[address];
    ++entries_[raw(index)].holders;
    return index;
  }
  void release(L2tIndex index) { --entries_[raw(index)].holders; }
  // Nobody holds any.
  void chip_was_reset() {
    entries_.clear();
    indexes_.clear();
  }

 private:
  struct Entry {
    LinkAddress address{};
    std::uint32_t holders = 0;
  };

  // Entries are taken in turn, as a connection in TIME_WAIT still uses the one that it has let go.
  bool write(LinkAddress address) {
    namespace cpl = wire::cpl;
    for (std::uint32_t tried = 0; tried < cpl::kNextHops; ++tried) {
      const std::size_t place =
          entries_.size() < cpl::kNextHops ? entries_.size() : turn_++ % cpl::kNextHops;
      if (place == entries_.size()) {
        entries_.emplace_back();
      } else if (entries_[place].holders == 0) {
        indexes_.erase(entries_[place].address);
      } else {
        continue;
      }
      entries_[place].address = address;
      indexes_[address] = static_cast<L2tIndex>(place);
      auto request = cpl::request<cpl::l2t_write_req::kBytes>(cpl::Opcode::kL2tWriteReq, 0);
      cpl::l2t_write_req::kIndex.set(request, indexes_[address]);
      cpl::l2t_write_req::kAddress.set(request, address);
      card_.post(request);
      return true;
    }
    return false;
  }

  OffloadDevice& card_;
  std::vector<Entry> entries_;
  std::map<LinkAddress, L2tIndex> indexes_;
  std::size_t turn_ = 0;
};

}  // namespace verbena::driver::toe
