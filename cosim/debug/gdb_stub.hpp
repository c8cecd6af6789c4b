#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>

#include "verbena/cosim/debug/packet.hpp"
#include "verbena/rtl_models/cpu/debug_target.hpp"

namespace verbena::debug {

// The state of GDB's remote protocol for one connection. It does no I/O: take() gets the received
// bytes, and output() holds the replies.
class GdbStub {
 public:
  using Monitor = std::function<std::string(std::string_view command)>;
  // What GDB wants of the fabric.
  enum class Request : std::uint8_t { kNone, kInterrupt, kResume, kDetach, kKill };

  GdbStub(cpu::DebugTarget& target, Monitor monitor)
      : target_(target), monitor_(std::move(monitor)) {}

  Request take(char byte);
  // These send a stop reply if GDB is waiting for one.
  void halted(const cpu::Halt& halt);
  void exited(std::uint8_t status);

  bool stepping() const { return stepping_; }
  // What is yet to be sent.
  std::string& output() { return output_; }

 private:
  // A breakpoint or watchpoint: the type in its Z packet, its address and its size.
  using Point = std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>;

  Request obey(std::string_view packet);
  Request resume(char command, std::string_view arguments);
  // Each returns its reply, which is empty for a packet that it does not know.
  std::string answer(char command, std::string_view arguments);
  std::string query(std::string_view packet);
  std::string read_register(unsigned number) const;
  std::string write_registers(unsigned first, unsigned count, std::string_view digits);
  std::string read_memory(std::string_view arguments);
  std::string write_memory(std::string_view arguments, bool in_hex);
  std::string set_point(std::string_view arguments, bool on);

  void print(std::string_view text);
  void send(std::string_view payload);

  cpu::DebugTarget& target_;
  Monitor monitor_;
  PacketReader reader_;
  std::string output_;
  std::string last_sent_;
  std::string stop_reply_ = "T05";
  std::set<Point> points_;
  bool acknowledging_ = true;
  bool running_ = false;
  bool stepping_ = false;
  bool interrupt_queued_ = false;
};

}  // namespace verbena::debug
