#include "verbena/rtl_models/nic/host_bus/memory_keys.hpp"

#include <tuple>
#include <utility>

namespace verbena::chip {
namespace {

// The part of a window's key that each bind may change. The rest is the window's number.
constexpr std::uint32_t kKeyTag = 0xFF;
constexpr std::uint8_t kPeerWrites = raw(Access::kRemoteWrite) | raw(Access::kRemoteAtomic);
constexpr std::uint8_t kPeerRights = kPeerWrites | raw(Access::kRemoteRead);

ContextNumber window_number(MemoryKey key) {
  return ContextNumber{raw(key) & ~kKeyTag};
}

bool has_right(std::uint32_t rights, Access access) {
  return (rights & raw(access)) == raw(access);
}

bool lies_within(std::uint64_t address, std::uint64_t length, std::uint64_t first,
                 std::uint64_t room) {
  return address >= first && length <= room && address - first <= room - length;
}

// `first` is the address by which requests name the first byte of the region or window.
template <class Keyed>
KeyCheck check_against(const Keyed& keyed, std::uint64_t first, ProtectionDomain domain,
                       const Segment& range, Access access) {
  if (keyed.domain != domain) {
    return KeyCheck::kOtherDomain;
  }
  if (!has_right(keyed.access, access)) {
    return KeyCheck::kNotAllowed;
  }
  return lies_within(range.address, range.length, first, keyed.length) ? KeyCheck::kPassed
                                                                       : KeyCheck::kOutOfBounds;
}

}  // namespace

bool MemoryKeys::add_region(ContextNumber number, const Region& region) {
  return regions_.emplace(number, region).second;
}

bool MemoryKeys::replace_region(ContextNumber number, const Region& region) {
  const auto found = regions_.find(number);
  const auto shape = [](const Region& of) {
    return std::tuple(of.domain, of.access, of.start, of.length, of.iova);
  };
  if (found == regions_.end() ||
      (found->second.windows > 0 && shape(found->second) != shape(region))) {
    return false;
  }
  found->second.windows = std::exchange(found->second, region).windows;
  return true;
}

bool MemoryKeys::remove_region(ContextNumber number) {
  const auto found = regions_.find(number);
  if (found == regions_.end() || found->second.windows > 0) {
    return false;
  }
  regions_.erase(found);
  return true;
}

bool MemoryKeys::add_window(ContextNumber number, ProtectionDomain domain, WindowType type) {
  return (raw(number) & kKeyTag) == 0 &&
         windows_.emplace(number, MemoryWindow{domain, type, MemoryKey{raw(number)}}).second;
}

bool MemoryKeys::remove_window(ContextNumber number) {
  auto removed = windows_.extract(number);
  if (removed) {
    unbind(removed.mapped());
  }
  return !removed.empty();
}

MemoryWindow* MemoryKeys::find_window(const User& user, MemoryKey key) {
  const auto found = windows_.find(window_number(key));
  return found != windows_.end() && found->second.key == key && found->second.domain == user.domain
             ? &found->second
             : nullptr;
}

bool MemoryKeys::may_bind_to(const User& user, const entries::WindowOperands& request) const {
  const auto found = regions_.find(ContextNumber{raw(request.region)});
  if (found == regions_.end()) {
    return false;
  }
  const Region& region = found->second;
  return region.domain == user.domain && has_right(region.access, Access::kBindWindow) &&
         ((request.access & kPeerWrites) == 0 || has_right(region.access, Access::kLocalWrite)) &&
         lies_within(request.address, request.length, region.iova, region.length);
}

bool MemoryKeys::bind(const User& user, const entries::WindowOperands& request) {
  MemoryWindow* const window = find_window(user, request.key);
  if (window == nullptr || (request.length > 0 && !may_bind_to(user, request))) {
    return false;
  }
  // A window of type 2 must be invalidated first, and only one of type 1 is unbound by a bind.
  if (window->type == WindowType::kType1 ? has_right(request.access, Access::kZeroBased)
                                         : window->region != kNoContext || request.length == 0) {
    return false;
  }
  unbind(*window);
  window->key = MemoryKey{raw(window_number(request.key)) | (raw(request.new_key) & kKeyTag)};
  if (request.length > 0) {
    window->region = ContextNumber{raw(request.region)};
    window->qp = user.qp;
    window->access =
        static_cast<std::uint8_t>(request.access & (kPeerRights | raw(Access::kZeroBased)));
    window->iova = request.address;
    window->length = request.length;
    ++regions_.at(window->region).windows;
  }
  return true;
}

bool MemoryKeys::invalidate(const User& user, MemoryKey key) {
  MemoryWindow* const window = find_window(user, key);
  if (window == nullptr || window->type != WindowType::kType2) {
    return false;
  }
  unbind(*window);
  return true;
}

void MemoryKeys::unbind(MemoryWindow& window) {
  if (window.region != kNoContext) {
    --regions_.at(window.region).windows;
  }
  window = {window.domain, window.type, window.key};
}

MemoryKeys::Translation MemoryKeys::translate(const User& user, const Segment& range,
                                              Access access) const {
  if (const auto found = regions_.find(ContextNumber{raw(range.key)}); found != regions_.end()) {
    const Region& region = found->second;
    return {check_against(region, region.iova, user.domain, range, access), &region.window,
            region.start + (range.address - region.iova)};
  }
  // A window's key is no L_Key.
  const auto found = windows_.find(window_number(range.key));
  if (found == windows_.end() || (raw(access) & kPeerRights) == 0) {
    return {};
  }
  const MemoryWindow& window = found->second;
  if (window.key != range.key || window.region == kNoContext ||
      (window.type == WindowType::kType2 && window.qp != user.qp)) {
    return {};
  }
  const Region& region = regions_.at(window.region);
  const std::uint64_t first = has_right(window.access, Access::kZeroBased) ? 0 : window.iova;
  return {check_against(window, first, user.domain, range, access), &region.window,
          region.start + (window.iova - region.iova) + (range.address - first)};
}

}  // namespace verbena::chip
