#pragma once

#include <array>
#include <cstdint>

#include "verbena/rtl_models/cpu/riscv/access.hpp"

namespace verbena::riscv {

// Physical memory protection, with 16 entries and a granularity of 4 bytes.
class Pmp {
 public:
  static constexpr unsigned kEntries = 16;

  // pmpcfg0 to pmpcfg3, which each configure four entries.
  std::uint32_t read_config(unsigned number) const;
  void write_config(unsigned number, std::uint32_t value);
  std::uint32_t read_address(unsigned entry) const { return addresses_[entry]; }
  void write_address(unsigned entry, std::uint32_t value);

  bool allows(const MemoryAccess& access, Privilege privilege) const;
  // False only if allows() is true for every access in that mode.
  bool can_refuse(Privilege privilege) const;

 private:
  // Of an entry. It is empty if the entry is off.
  struct Region {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  Region region_of(unsigned entry) const;
  void update_regions();

  std::array<std::uint8_t, kEntries> configs_{};
  std::array<std::uint32_t, kEntries> addresses_{};
  std::array<Region, kEntries> regions_{};
  unsigned active_entries_ = 0;  // up to the last that has a region
};

}  // namespace verbena::riscv
