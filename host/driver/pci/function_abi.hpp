#pragma once

#include <sys/ioctl.h>

#include <cstdint>
#include <string_view>

// The device file that gives a program its host's bare PCIe function. host/device is its client.
namespace verbena::function_abi {

inline constexpr std::string_view kFileName = "function0";

// Register addresses are those of wire/pci.hpp. This is a write() for which nobody waits.
struct RegisterWrite {
  std::uint64_t address = 0;
  std::uint32_t value = 0;
  std::uint32_t reserved = 0;
};

// A command. Its response is the register's 32 bits.
struct RegisterRead {
  std::uint64_t address = 0;
  std::uint64_t response = 0;  // where in the program that goes
};

// What the function may do with a mapping.
inline constexpr std::uint64_t kMayRead = 1;
inline constexpr std::uint64_t kMayWrite = 2;

struct Mapping {
  std::uint64_t iova = 0;
  std::uint64_t address = 0;  // in the program
  std::uint64_t bytes = 0;
  std::uint64_t rights = 0;
};

inline constexpr std::uint32_t kMap = _IOW('V', 0x40, Mapping);
inline constexpr std::uint32_t kUnmap = _IOW('V', 0x41, std::uint64_t);  // a mapping's IOVA
// Posts a function level reset. The mappings stay.
inline constexpr std::uint32_t kReset = _IO('V', 0x42);

enum class NoticeKind : std::uint32_t {
  kInterrupt,
  kChipReset,
  // The causes of a refused DMA.
  kUnmapped,
  kNoRight,
  kMemoryGone,
  kOtherSpace,
};

// A record from the simulator.
struct Notice {
  NoticeKind kind{};
  std::uint32_t number = 0;  // an interrupt's vector, or a DMA's address space
  std::uint64_t iova = 0;
  std::uint32_t bytes = 0;
  std::uint32_t is_write = 0;
};

}  // namespace verbena::function_abi
