#include "verbena/rtl_models/nic/tcp/fragments.hpp"

namespace verbena::offload {
namespace {

struct FragmentFields {
  tcb::Field start;
  tcb::Field length;
};

// The last two lie in the overlay of plain TCP.
constexpr std::array<FragmentFields, 4> kFragmentFields{
    {{tcb::kRxFrag0StartIdxRaw, tcb::kRxFrag0Len},
     {tcb::kRxFrag1StartIdxOffset, tcb::kRxFrag1Len},
     {tcb::kRxFrag2StartIdxOffsetRaw, tcb::kRxFrag2LenRaw},
     {tcb::kRxFrag3StartIdxOffsetRaw, tcb::kRxFrag3LenRaw}}};

}  // namespace

Fragments::Fragments(const Tcb& block)
    : capacity_(block.overlay() == tcb::Overlay::kPlain ? kFragmentFields.size()
                                                        : kInEveryOverlay) {
  for (; count_ < capacity_ && block.has(kFragmentFields[count_].length); ++count_) {
    const std::uint32_t start = ranges_[0].start + block[kFragmentFields[count_].start];
    ranges_[count_] = {start, start + block[kFragmentFields[count_].length]};
  }
}

void Fragments::store(Tcb& block) const {
  for (std::size_t i = 0; i < capacity_; ++i) {
    const std::uint32_t origin = i == 0 ? 0 : ranges_[0].start;
    block.set(kFragmentFields[i].start, i < count_ ? ranges_[i].start - origin : 0);
    block.set(kFragmentFields[i].length, i < count_ ? ranges_[i].end - ranges_[i].start : 0);
  }
}

bool Fragments::add(Range range) {
  std::array<Range, 5> merged{};
  std::size_t count = 0;
  for (const Range& other : ranges()) {
    if (other.end < range.start || other.start > range.end) {
      merged[count++] = other;
    } else {
      range = {std::min(range.start, other.start), std::max(range.end, other.end)};
    }
  }
  if (count == capacity_) {
    return false;
  }
  std::size_t place = count;
  for (; place > 0 && merged[place - 1].start > range.start; --place) {
    merged[place] = merged[place - 1];
  }
  merged[place] = range;
  count_ = count + 1;
  std::copy_n(merged.begin(), ranges_.size(), ranges_.begin());
  return true;
}

std::uint32_t Fragments::advance(std::uint32_t bytes) {
  std::size_t kept = 0;
  for (const Range range : ranges()) {
    if (range.start <= bytes) {
      bytes = std::max(bytes, range.end);
    } else {
      ranges_[kept++] = {range.start - bytes, range.end - bytes};
    }
  }
  count_ = kept;
  return bytes;
}

}  // namespace verbena::offload
