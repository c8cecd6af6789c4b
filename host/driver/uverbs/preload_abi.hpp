#pragma once

#include <cstdint>

// Two commands of a uverbs file that Linux does not have. The preload sends them in place of what a
// kernel would see for itself. Each follows an ib_uverbs_cmd_hdr.
namespace verbena::driver::preload_abi {

// Part of a memory region has been unmapped. DMA with its keys must not reach what comes to lie
// there next.
struct RangeUnmapped {
  static constexpr std::uint32_t kCommand = 0x100;
  std::uint64_t start = 0;
  std::uint64_t length = 0;
  std::uint32_t mr_handle = 0;
  std::uint32_t reserved = 0;
};

// A doorbell for the receives of a QP that is in error. It is ignored if the QP has been destroyed.
struct FlushReceives {
  static constexpr std::uint32_t kCommand = 0x101;
  std::uint32_t qp_handle = 0;
};

}  // namespace verbena::driver::preload_abi
