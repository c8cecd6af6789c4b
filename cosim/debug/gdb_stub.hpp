#pragma once

#include <array>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "verbena/cosim/debug/packet.hpp"
#include "verbena/rtl_models/cpu/debug_target.hpp"

namespace verbena::debug {

// The state of GDB's remote protocol for one connection. It does no I/O: take() gets the received
// bytes, and output() holds the replies.
class GdbStub {
 public:
  using Monitor = std::function<std::string(std::string_view command)>;
  // What GDB wants of the fabric.
  enum class Request : std::uint8_t {
    kNone,
    kInterrupt,
    kResume,
    kStepBack,
    kContinueBack,
    kDetach,
    kKill
  };

  static constexpr std::size_t kMaxPoints = 1024;
  // A breakpoint or watchpoint: the type in its Z packet, its address and its size.
  using Point = std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>;

  struct Flags {
    bool acknowledging = true;
    bool running = false;
    bool stepping = false;
    bool interrupt_queued = false;
  };

  // What a copy of this process needs to carry the connection on. It has no pointers.
  struct Saved {
    Flags flags;
    std::size_t point_count = 0;
    std::array<Point, kMaxPoints> points;
  };

  GdbStub(cpu::DebugTarget& target, Monitor monitor)
      : target_(target), monitor_(std::move(monitor)) {}

  Request take(char byte);
  // These send a stop reply if GDB is waiting for one.
  void halted(const cpu::Halt& halt);
  void exited(std::uint8_t status);

  // To GDB's console, while it waits for a stop or for a monitor command.
  void print(std::string_view text);

  void save(Saved& saved) const;
  void restore(const Saved& saved);
  bool stepping() const { return flags_.stepping; }
  bool has_watchpoints() const;
  // Whether GDB has written a register or memory since the last call.
  bool take_has_written() { return std::exchange(has_written_, false); }
  // What is yet to be sent.
  std::string& output() { return output_; }

 private:
  Request obey(std::string_view packet);
  Request resume(char command, std::string_view arguments);
  Request start_running(Request request, bool stepping);
  // Each returns its reply, which is empty for a packet that it does not know.
  std::string answer(char command, std::string_view arguments);
  std::string query(std::string_view packet);
  std::string read_register(unsigned number) const;
  std::string write_registers(unsigned first, unsigned count, std::string_view digits);
  std::string read_memory(std::string_view arguments);
  std::string write_memory(std::string_view arguments, bool in_hex);
  std::string set_point(std::string_view arguments, bool on);

  void insert(const Point& point, bool on);
  void send(std::string_view payload);

  cpu::DebugTarget& target_;
  Monitor monitor_;
  PacketReader reader_;
  std::string output_;
  std::string last_sent_;
  std::string stop_reply_ = "T05";
  std::set<Point> points_;
  Flags flags_;
  bool has_written_ = false;
};

}  // namespace verbena::debug
