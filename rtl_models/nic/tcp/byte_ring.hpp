#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "verbena/firmware/wire/field.hpp"

namespace verbena::offload {

// Payload on the card, by its distance from a moving start. Only the TCB knows how much there is.
// It takes no memory while it has held only zeros, which is all that flows send.
class ByteRing {
 public:
  void store(std::size_t offset, wire::ConstBytes data) {
    if (bytes_.empty() && is_zero(data)) {
      zeros_ = std::max(zeros_, offset + data.size());
      return;
    }
    const auto [first, second] = pieces(offset, data.size());
    // GCC 12's ranges::copy would move these a byte at a time.
    std::copy_n(data.data(), first.size(), first.data());
    std::copy_n(data.last(second.size()).data(), second.size(), second.data());
  }

  void load(std::size_t offset, wire::Bytes data) {
    if (bytes_.empty()) {
      std::fill_n(data.data(), data.size(), std::uint8_t{0});
      return;
    }
    const auto [first, second] = pieces(offset, data.size());
    std::copy_n(second.data(), second.size(), std::copy_n(first.data(), first.size(), data.data()));
  }

  void advance(std::size_t bytes) {
    start_ += bytes;
    zeros_ -= std::min(zeros_, bytes);
  }
  bool is_unused() const { return bytes_.empty() && zeros_ == 0; }
  void free() { bytes_ = std::vector<std::uint8_t>(); }

 private:
  static bool is_zero(wire::ConstBytes data) {
    return data.empty() || (data[0] == 0 && std::equal(data.begin() + 1, data.end(), data.begin()));
  }

  std::pair<wire::Bytes, wire::Bytes> pieces(std::size_t offset, std::size_t size) {
    if (offset + size > bytes_.size()) {
      std::ranges::rotate(wire::Bytes(bytes_), wire::Bytes(bytes_).subspan(place(0)).begin());
      start_ = 0;
      bytes_.resize(std::bit_ceil(std::max(offset + size, zeros_)));
    }
    const wire::Bytes rest = wire::Bytes(bytes_).subspan(place(offset));
    const std::size_t first = std::min(size, rest.size());
    return {rest.first(first), wire::Bytes(bytes_).first(size - first)};
  }

  std::size_t place(std::size_t offset) const {
    return bytes_.empty() ? 0 : (start_ + offset) & (bytes_.size() - 1);
  }

  std::vector<std::uint8_t> bytes_;
  std::size_t start_ = 0;
  std::size_t zeros_ = 0;  // the distance to the end of those stored while it had no memory
};

}  // namespace verbena::offload
