#pragma once

#include <array>
#include <span>

#include "verbena/rtl_models/nic/tcp/tcb.hpp"

namespace verbena::offload {

// The out-of-order ranges of a TCB's RX_FRAG fields, in order, as distances from RCV_NXT.
class Fragments {
 public:
  struct Range {
    std::uint32_t start = 0;
    std::uint32_t end = 0;
  };

  static constexpr std::size_t kInEveryOverlay = 2;

  explicit Fragments(const Tcb& block);
  void store(Tcb& block) const;

  std::span<const Range> ranges() const { return std::span(ranges_).first(count_); }
  // False if it would need a range of its own, and none is free.
  bool add(Range range);
  // These bytes have come in order. Returns how many are in order now, and forgets their ranges.
  std::uint32_t advance(std::uint32_t bytes);

 private:
  std::array<Range, 4> ranges_{};
  std::size_t count_ = 0;
  std::size_t capacity_;
};

}  // namespace verbena::offload
