#include "verbena/rtl_models/nic/host_bus/regions.hpp"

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

KeyCheck ProtectedMemory::check(const Region& region, const Segment& range, Access access) const {
  if (region.domain != domain_) {
    return KeyCheck::kOtherDomain;
  }
  if ((region.access & raw(access)) != raw(access)) {
    return KeyCheck::kNotAllowed;
  }
  const bool inside = range.address >= region.iova && range.length <= region.length &&
                      range.address - region.iova <= region.length - range.length;
  return inside ? KeyCheck::kPassed : KeyCheck::kOutOfBounds;
}

KeyCheck ProtectedMemory::check(const Segment& range, Access access) const {
  const auto found = regions_.find(ContextNumber{raw(range.key)});
  return found == regions_.end() ? KeyCheck::kUnknown : check(found->second, range, access);
}

const Region* ProtectedMemory::find(const Segment& range, Access access) const {
  const auto found = regions_.find(ContextNumber{raw(range.key)});
  return found != regions_.end() && check(found->second, range, access) == KeyCheck::kPassed
             ? &found->second
             : nullptr;
}

bool ProtectedMemory::permits(const Segment& range, Access access) const {
  return range.length == 0 || find(range, access) != nullptr;
}

template <class Data, class Move>
bool ProtectedMemory::transfer(std::span<const Segment> segments, std::uint32_t offset, Data data,
                               Access access, Move move) const {
  const auto allowed = [&](const Segment& range, Data /*part*/) { return permits(range, access); };
  const auto act = [&](const Segment& range, Data part) {
    const Region* region = find(range, access);
    return region != nullptr &&
           move(region->window, region->start + (range.address - region->iova), part);
  };
  return all_pieces(segments, offset, data, allowed) && all_pieces(segments, offset, data, act);
}

bool ProtectedMemory::read(std::span<const Segment> segments, std::uint32_t offset,
                           wire::Bytes data, Access access) const {
  return transfer(segments, offset, data, access,
                  [](const DmaWindow& window, std::uint64_t address, wire::Bytes part) {
                    return window.read(address, part);
                  });
}

bool ProtectedMemory::write(std::span<const Segment> segments, std::uint32_t offset,
                            wire::ConstBytes data, Access access, HostMemory::Purpose purpose,
                            const Landing& landing) const {
  return transfer(segments, offset, data, access,
                  [&](const DmaWindow& window, std::uint64_t address, wire::ConstBytes part) {
                    return window.write(address, part, purpose, landing);
                  });
}

}  // namespace verbena::chip
