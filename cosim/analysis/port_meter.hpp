#pragma once

#include <vector>

#include "verbena/cosim/platform/platform.hpp"
#include "verbena/cosim/report/results.hpp"

namespace verbena::platform {

// Reports how far each cabled port's counters have advanced since construction.
class PortMeter {
 public:
  explicit PortMeter(Platform& platform);

  std::vector<report::PortResult> read() const {
    return read(platform_.calendar().now() - started_);
  }
  // Shares are of `elapsed`, for traffic that ended before now.
  std::vector<report::PortResult> read(Picoseconds elapsed) const;

 private:
  struct Reading {
    PortRef port;
    std::uint64_t packets;
    std::uint64_t bytes;
    std::uint64_t discards;
    std::uint64_t wait_cycles;
    std::uint64_t marked;
    std::vector<std::uint64_t> vl_bytes;
  };

  Reading read(PortRef port) const;

  Platform& platform_;
  Picoseconds started_;
  std::vector<Reading> first_;
};

}  // namespace verbena::platform
