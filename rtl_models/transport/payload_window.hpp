#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "verbena/firmware/wire/field.hpp"

namespace verbena::chip {

// A stretch of one message, fetched in one DMA and shared by the packets that are cut from it.
class PayloadWindow {
 public:
  using Payload = std::shared_ptr<std::uint8_t[]>;

  // The bytes from `offset` of a message, or null if fetch(offset, bytes) fails.
  template <class Fetch>
  Payload slice(std::uint32_t offset, std::uint32_t size, std::uint32_t message_bytes,
                Fetch fetch) {
    if (!bytes_ || offset < begin_ || offset >= end_) {
      begin_ = offset;
      end_ = offset + std::min(message_bytes - offset, kBytes);
      bytes_ = std::make_shared_for_overwrite<std::uint8_t[]>(end_ - begin_);
      if (!fetch(offset, wire::Bytes(bytes_.get(), end_ - begin_))) {
        forget();
        return nullptr;
      }
    }
    Payload payload(bytes_, bytes_.get() + (offset - begin_));
    if (offset + size == end_) {
      forget();
    }
    return payload;
  }

  // Call it on leaving a message before its end.
  void forget() { bytes_.reset(); }

 private:
  static constexpr std::uint32_t kBytes = 64 * 1024;  // a multiple of every MTU

  Payload bytes_;
  std::uint32_t begin_ = 0;
  std::uint32_t end_ = 0;
};

}  // namespace verbena::chip
