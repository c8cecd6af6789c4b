#pragma once

#include <string>

#include "verbena/cosim/platform/platform.hpp"
#include "verbena/cosim/trace/trace_file.hpp"
#include "verbena/cosim/trace/uart_lines.hpp"
#include "verbena/firmware/wire/mad.hpp"

namespace verbena::platform {

// Traces what one node's firmware does.
class FirmwareTrace final : private cpu::Observer {
 public:
  // Before the platform is powered on.
  FirmwareTrace(Platform& platform, NodeIndex node, TraceFile& file);

  // Ends the handler that is still running, if one is.
  void finish();

 private:
  using Track = TraceFile::Track;

  void began(Picoseconds time, cpu::Activity activity) override;
  void ended(Picoseconds time) override;
  void accessed(const cpu::Access& access) override;
  void logged(Picoseconds time, std::string_view text, std::uint32_t value) override;
  void uart_sent(Picoseconds time, char byte) override;

  void follow_mailbox(const cpu::Access& access);

  Platform& platform_;
  NodeIndex node_;
  TraceFile& file_;
  UartLines uart_;
  bool in_handler_ = false;
  // Of the MAD that firmware has seen and not yet removed.
  std::string waiting_name_;
  std::string waiting_arguments_;
};

}  // namespace verbena::platform
