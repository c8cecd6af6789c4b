#include "verbena/rtl_models/nic/host/regions.hpp"

#include <algorithm>

namespace verbena::chip {
namespace {

// Calls `visit` with each range that the data falls in, and that part of the data.
template <class Data, class Visit>
bool all_pieces(std::span<const Segment> segments, std::uint32_t offset, Data data, Visit visit) {
  for (const Segment& segment : segments) {
    if (data.empty()) {
      break;
    }
    if (offset >= segment.length) {
      offset -= segment.length;
      continue;
    }
    const auto length =
        static_cast<std::uint32_t>(std::min<std::size_t>(segment.length - offset, data.size()));
    if (offset > ~segment.address ||
        !visit(Segment{segment.address + offset, length, segment.key}, data.first(length))) {
      return false;
    }
    data = data.subspan(length);
    offset = 0;
  }
  return data.empty();
}

}  // namespace

const Region* ProtectedMemory::find(const Segment& range, Access access) const {
  const auto found = regions_.find(ContextNumber{raw(range.key)});
  if (found == regions_.end()) {
    return nullptr;
  }
  const Region& region = found->second;
  const bool inside = range.address >= region.iova && range.length <= region.length &&
                      range.address - region.iova <= region.length - range.length;
  const bool allowed = region.domain == domain_ && (region.access & raw(access)) == raw(access);
  return inside && allowed ? &region : nullptr;
}

bool ProtectedMemory::permits(const Segment& range, Access access) const {
  return range.length == 0 || find(range, access) != nullptr;
}

template <class Data, class Move>
bool ProtectedMemory::transfer(std::span<const Segment> segments, std::uint32_t offset, Data data,
                               Access access, Move move) const {
  const auto check = [&](const Segment& range, Data /*part*/) { return permits(range, access); };
  const auto act = [&](const Segment& range, Data part) {
    const Region* region = find(range, access);
    return region != nullptr &&
           move(*region->window, region->start + (range.address - region->iova), part);
  };
  return all_pieces(segments, offset, data, check) && all_pieces(segments, offset, data, act);
}

bool ProtectedMemory::read(std::span<const Segment> segments, std::uint32_t offset,
                           wire::Bytes data, Access access) const {
  return transfer(segments, offset, data, access,
                  [](const DmaWindow& window, std::uint64_t address, wire::Bytes part) {
                    return window.read(address, part);
                  });
}

bool ProtectedMemory::write(std::span<const Segment> segments, std::uint32_t offset,
                            wire::ConstBytes data, Access access,
                            HostMemory::Purpose purpose) const {
  return transfer(segments, offset, data, access,
                  [purpose](const DmaWindow& window, std::uint64_t address, wire::ConstBytes part) {
                    return window.write(address, part, purpose);
                  });
}

}  // namespace verbena::chip
