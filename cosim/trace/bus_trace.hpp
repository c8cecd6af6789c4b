#pragma once

#include <cstdint>

#include "verbena/cosim/platform/platform.hpp"
#include "verbena/cosim/trace/trace_file.hpp"

namespace verbena::platform {

// Traces what crosses one node's PCIe link, and the errors that its function reports.
class BusTrace final : private BusObserver {
 public:
  // Before the platform is powered on.
  BusTrace(Platform& platform, NodeIndex node, TraceFile& file);

 private:
  using Track = TraceFile::Track;

  void register_accessed(Picoseconds time, bool is_write, std::uint64_t address,
                         std::uint32_t value) override;
  void dma_done(Picoseconds time, const driver::DmaAccess& access, bool refused) override;
  void interrupted(Picoseconds time, std::uint32_t vector) override;

  // False if no doorbell lies at this offset in BAR 0.
  bool trace_doorbell(Picoseconds time, std::uint32_t offset, std::uint32_t value);
  void follow_bar(std::uint64_t address, std::uint32_t value);

  TraceFile& file_;
  std::uint64_t bar_ = pci::kBarAddress;  // a driver may move it
};

}  // namespace verbena::platform
