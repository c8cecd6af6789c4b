#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <unordered_map>

#include "verbena/firmware/hal/image.hpp"
#include "verbena/rtl_models/cpu/line_coverage.hpp"

namespace verbena::cpu {

// Counts the basic blocks that one chip runs of a native image, and maps them to source lines.
class NativeCoverage : public hal::BlockCounter {
 public:
  // It keeps a copy of the file, which may be rebuilt during the run.
  NativeCoverage(const std::filesystem::path& file, std::uintptr_t load_address);
  virtual ~NativeCoverage() = default;

  void count(const void* address) override;
  LineCoverage lines() const;

 private:
  std::string image_;
  std::uintptr_t load_address_;
  std::unordered_map<std::uint64_t, std::uint64_t> counts_;  // by address in the image
};

}  // namespace verbena::cpu
