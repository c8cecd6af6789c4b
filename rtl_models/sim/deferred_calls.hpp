#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <vector>

#include "verbena/firmware/wire/units.hpp"
#include "verbena/rtl_models/sim/prefetch.hpp"

namespace verbena::sim {

// Calls that one thread stores for another to make, packed side by side so that they cross between
// cores in few cache lines. A call is a trivially copyable function object that takes a time. It
// may have a member prefetch(), for what it will touch.
class alignas(kCacheLineBytes) DeferredCalls {
 public:
  enum class Place : std::size_t {};

  bool empty() const { return size_ == 0; }
  void clear() { size_ = 0; }

  template <class Call>
  Place add(Picoseconds time, const Call& call) {
    static_assert(std::is_trivially_copyable_v<Call>);
    static constexpr Kind kKind{&make<Call>, &prepare<Call>, sizeof(Header) + sizeof(Call)};
    if (size_ + kKind.bytes > bytes_.size()) [[unlikely]] {
      bytes_.resize(std::max(2 * bytes_.size(), size_ + kKind.bytes));
    }
    const Header header{&kKind, time};
    std::byte* const start = &bytes_[size_];
    // The next cache lines are still in the core that read this buffer last, so fetch them early.
    prefetch(bytes_.data() + std::min(size_ + 4 * kCacheLineBytes, bytes_.size() - 1));
    std::memcpy(start, &header, sizeof header);
    std::memcpy(start + sizeof header, &call, sizeof call);
    size_ += kKind.bytes;
    return Place{size_ - kKind.bytes};
  }

  // Returns the place of the next call.
  Place call(Place place) const {
    const std::byte* const start = &bytes_[static_cast<std::size_t>(place)];
    const auto header = read<Header>(start);
    header.kind->make(start + sizeof header, header.time);
    return Place{static_cast<std::size_t>(place) + header.kind->bytes};
  }

  void call_all() const {
    constexpr std::size_t kBytesAhead = 768;
    std::size_t ahead = 0;
    for (std::size_t next = 0; next < size_; next = static_cast<std::size_t>(call(Place{next}))) {
      while (ahead < std::min(size_, next + kBytesAhead)) {
        __builtin_prefetch(bytes_.data() + std::min(size_, ahead + kBytesAhead));
        const Kind& kind = *read<Header>(&bytes_[ahead]).kind;
        kind.prepare(&bytes_[ahead + sizeof(Header)]);
        ahead += kind.bytes;
      }
    }
  }

 private:
  struct Kind {
    void (*make)(const std::byte* call, Picoseconds time);
    void (*prepare)(const std::byte* call);
    std::size_t bytes;
  };

  struct Header {
    const Kind* kind;
    Picoseconds time;
  };

  template <class Value>
  static Value read(const std::byte* start) {
    std::array<std::byte, sizeof(Value)> bytes;
    std::memcpy(bytes.data(), start, bytes.size());
    return std::bit_cast<Value>(bytes);
  }

  template <class Call>
  static void make(const std::byte* call, Picoseconds time) {
    read<Call>(call)(time);
  }

  template <class Call>
  static void prepare([[maybe_unused]] const std::byte* call) {
    if constexpr (requires(const Call& stored) { stored.prefetch(); }) {
      read<Call>(call).prefetch();
    }
  }

  std::vector<std::byte> bytes_;
  std::size_t size_ = 0;
};

}  // namespace verbena::sim
