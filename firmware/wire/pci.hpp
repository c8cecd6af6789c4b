#pragma once

#include <cstdint>
#include <optional>

#include "verbena/firmware/wire/units.hpp"

// The PCIe link between a host and its chip: how the two address each other, and its settings.
namespace verbena::pci {

// On a function's register socket, addresses below this are its configuration space. All others
// are memory space, which the function decodes by its BARs.
inline constexpr std::uint64_t kConfigBytes = 0x1000;
// Where the host places BAR 0.
inline constexpr std::uint64_t kBarAddress = std::uint64_t{1} << 36;
// What a read gives if nothing answers it.
inline constexpr std::uint32_t kNoAnswer = 0xFFFF'FFFF;

// A 32-bit DMA write to this address is an interrupt, and its data the vector, as on x86.
inline constexpr std::uint64_t kInterruptAddress = 0xFEE0'0000;
// A write to this one stands for a power management event (PME). It asks the host to load a driver.
inline constexpr std::uint64_t kWakeAddress = 0xFEE0'1000;
// No memory can be mapped for DMA in this many bytes from kInterruptAddress.
inline constexpr std::uint64_t kReservedBytes = 0x10'0000;

// The bus between a chip and its host.
struct BusSettings {
  static constexpr unsigned kLatestGeneration = 6;

  // Of one lane, in each direction, after its encoding: 8b/10b up to generation 2, 128b/130b up to
  // 5, and from 6 flits of 256 bytes that carry 236 bytes of TLPs.
  static constexpr double lane_gbps(unsigned of_generation) {
    if (of_generation <= 2) {
      return 2.0 * of_generation;
    }
    const double gigatransfers = 1U << of_generation;
    return gigatransfers * (of_generation <= 5 ? 128.0 / 130 : 236.0 / 256);
  }

  Picoseconds latency = nanoseconds(250);  // one way
  Picoseconds memory_latency;              // that the host adds to the round trip of a read
  bool doorbell_carries_request = false;
  std::optional<BitRate> payload_rate;  // each way
  std::uint8_t generation = 0;          // 0 is a link without a limit
  std::uint8_t lanes = 16;
  std::uint16_t overhead = 24;           // bytes of a TLP: framing, header and LCRC
  std::uint16_t max_payload = 256;       // of a TLP
  std::uint16_t max_read_request = 512;  // both are powers of two
  std::uint16_t outstanding_reads = 0;   // 0 is no limit
};

}  // namespace verbena::pci
