#include "verbena/rtl_models/nic/host_bus/write_burst.hpp"

#include <algorithm>

namespace verbena::chip {

bool WriteBurst::write(const Segment& range, wire::ConstBytes data, Access access,
                       bool ends_write) {
  using enum HostMemory::Purpose;
  constexpr std::size_t kMostBytes = std::size_t{64} * 1024;
  if (!bytes_.empty() && (range.key != key_ || range.address != address_ + bytes_.size() ||
                          bytes_.size() >= kMostBytes)) {
    send(kOther);
  }
  if (bytes_.empty()) {
    key_ = range.key;
    address_ = range.address;
    access_ = access;
    packet_bytes_ = data.size();
    bytes_.reserve(ends_write ? 0 : kMostBytes);
  }
  bytes_.insert(bytes_.end(), data.begin(), data.end());
  if (!ends_write) {
    return !has_failed_;
  }
  send(kRemoteWrite);
  const bool has_failed = has_failed_;
  discard();
  return !has_failed;
}

void WriteBurst::discard() {
  bytes_ = std::vector<std::uint8_t>();
  has_failed_ = false;
}

// The key is checked now, as the program may have deregistered it while the packets waited.
void WriteBurst::send(HostMemory::Purpose purpose_of_last) {
  const Segment range{address_, static_cast<std::uint32_t>(bytes_.size()), key_};
  has_failed_ = has_failed_ || !memory_.permits(range, access_);
  for (std::size_t offset = 0; offset < bytes_.size() && !has_failed_; offset += packet_bytes_) {
    const std::size_t size = std::min(packet_bytes_, bytes_.size() - offset);
    has_failed_ = !memory_.write(
        {&range, 1}, static_cast<std::uint32_t>(offset), {&bytes_[offset], size}, access_,
        offset + size == bytes_.size() ? purpose_of_last : HostMemory::Purpose::kContinued, {});
  }
  bytes_.clear();
}

}  // namespace verbena::chip
