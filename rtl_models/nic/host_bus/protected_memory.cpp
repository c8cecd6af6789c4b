#include "verbena/rtl_models/nic/host_bus/protected_memory.hpp"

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

KeyCheck ProtectedMemory::check(const Segment& range, Access access) const {
  return keys_.translate(user_, range, access).check;
}

bool ProtectedMemory::permits(const Segment& range, Access access) const {
  return range.length == 0 || check(range, access) == KeyCheck::kPassed;
}

template <class Data, class Move>
bool ProtectedMemory::transfer(std::span<const Segment> segments, std::uint32_t offset, Data data,
                               Access access, Move move) const {
  const auto allowed = [&](const Segment& range, Data /*part*/) { return permits(range, access); };
  const auto act = [&](const Segment& range, Data part) {
    const MemoryKeys::Translation found = keys_.translate(user_, range, access);
    return found.check == KeyCheck::kPassed && move(*found.space, found.address, part);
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
