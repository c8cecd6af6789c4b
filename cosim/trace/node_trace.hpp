#pragma once

#include <filesystem>

#include "verbena/cosim/trace/bus_trace.hpp"
#include "verbena/cosim/trace/firmware_trace.hpp"

namespace verbena::platform {

// What --trace writes of one node: its firmware and its host bus in STEM.trace.json, and a RISC-V
// core's profile in STEM.profile.csv.
class NodeTrace {
 public:
  // Before the platform is powered on. Throws InputError, as does finish().
  NodeTrace(Platform& platform, NodeIndex node, std::filesystem::path stem);

  void finish();

 private:
  std::filesystem::path stem_;
  cpu::RiscvCpu* core_;  // null if the firmware runs natively
  TraceFile file_;
  FirmwareTrace firmware_;
  BusTrace bus_;
};

}  // namespace verbena::platform
