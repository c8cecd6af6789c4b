#pragma once

#include <unordered_map>

#include "verbena/rtl_models/nic/host_bus/rings.hpp"
#include "verbena/rtl_models/transport/queue_pairs.hpp"

namespace verbena::chip {

struct Region {
  DmaWindow window;
  ProtectionDomain domain{};
  std::uint8_t access = 0;
  std::uint64_t start = 0;
  std::uint64_t length = 0;
  std::uint64_t iova = 0;
  std::uint32_t windows = 0;  // that are bound to it
};

// A memory window: it opens part of a region to peers, under a key and with rights of its own.
struct MemoryWindow {
  ProtectionDomain domain{};
  WindowType type{};
  MemoryKey key{};
  // While it is bound.
  ContextNumber region = kNoContext;
  ContextNumber qp{};
  std::uint8_t access = 0;
  std::uint64_t iova = 0;  // of its first byte, in the region's terms
  std::uint64_t length = 0;
};

// The NIC's memory regions and windows. The rules for windows are those of Linux's rxe_mw.c.
// A call that returns false has changed nothing.
class MemoryKeys {
 public:
  // The queue pair that uses a key.
  struct User {
    ContextNumber qp{};
    ProtectionDomain domain{};
  };
  // Where a range lies in the host's memory, if the check has passed.
  struct Translation {
    KeyCheck check = KeyCheck::kUnknown;
    const DmaWindow* space = nullptr;
    std::uint64_t address = 0;
  };

  bool add_region(ContextNumber number, const Region& region);
  bool replace_region(ContextNumber number, const Region& region);
  bool remove_region(ContextNumber number);
  bool add_window(ContextNumber number, ProtectionDomain domain, WindowType type);
  bool remove_window(ContextNumber number);

  bool bind(const User& user, const entries::WindowOperands& request);
  bool invalidate(const User& user, MemoryKey key);
  Translation translate(const User& user, const Segment& range, Access access) const;

  const std::unordered_map<ContextNumber, Region>& regions() const { return regions_; }
  const std::unordered_map<ContextNumber, MemoryWindow>& windows() const { return windows_; }

 private:
  MemoryWindow* find_window(const User& user, MemoryKey key);
  bool may_bind_to(const User& user, const entries::WindowOperands& request) const;
  void unbind(MemoryWindow& window);

  std::unordered_map<ContextNumber, Region> regions_;
  std::unordered_map<ContextNumber, MemoryWindow> windows_;
};

}  // namespace verbena::chip
