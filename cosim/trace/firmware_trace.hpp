#pragma once

#include <filesystem>
#include <string>

#include "verbena/cosim/platform/platform.hpp"
#include "verbena/cosim/report/output_file.hpp"
#include "verbena/firmware/wire/mad.hpp"

namespace verbena::platform {

// Writes what one node's firmware does to STEM.trace.json, in the trace event format that Perfetto
// opens, and a RISC-V core's profile to STEM.profile.csv.
class FirmwareTrace final : private cpu::Observer {
 public:
  // Before the platform is powered on. Throws InputError, as does finish().
  FirmwareTrace(Platform& platform, NodeIndex node, std::filesystem::path stem);

  void finish();

 private:
  enum class Track : std::uint8_t { kHandlers = 1, kMads, kRegisters, kLog };

  void began(Picoseconds time, cpu::Activity activity) override;
  void ended(Picoseconds time) override;
  void accessed(const cpu::Access& access) override;
  void logged(Picoseconds time, std::string_view text, std::uint32_t value) override;

  void follow_mailbox(const cpu::Access& access);
  // `arguments` are the members of a JSON object.
  void write(char phase, Track track, Picoseconds time, std::string_view name,
             std::string_view arguments = {});
  void write_profile(const cpu::RiscvCpu& core) const;

  Platform& platform_;
  NodeIndex node_;
  std::filesystem::path stem_;
  report::WholeFile file_;
  const char* separator_ = "";
  Picoseconds last_time_;
  bool in_handler_ = false;
  // Of the MAD that firmware has seen and not yet removed.
  std::string waiting_name_;
  std::string waiting_arguments_;
};

}  // namespace verbena::platform
