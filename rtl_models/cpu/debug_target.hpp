#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "verbena/firmware/wire/field.hpp"

// Where a core meets its debugger. Nothing here costs simulated time.
namespace verbena::cpu {

enum class Watch : std::uint8_t { kWrite, kRead, kAccess };

struct Halt {
  enum class Reason : std::uint8_t {
    kRequest,
    kStep,
    kBreakpoint,
    kWatchpoint,
    kCrash,
    kStartOfHistory,
    kEndOfRun
  };

  Reason reason = Reason::kRequest;
  Watch watch = Watch::kWrite;
  std::uint32_t address = 0;  // that was watched
  std::string_view cause;     // of a crash
};

// The instructions that a core has started so far. Each that it starts has a position of its own.
enum class Position : std::uint64_t {};

class Debugger {
 public:
  // Called before each instruction. True halts the core there, as after a step.
  virtual bool wants_halt() { return false; }
  // Called before the instruction at the program counter, also for a watchpoint, as GDB expects of
  // RISC-V. The core, and the whole fabric with it, goes on when this returns.
  virtual void halted(const Halt& halt) = 0;

 protected:
  ~Debugger() = default;
};

class DebugTarget {
 public:
  // GDB's numbers: x0 to x31, the program counter, and each CSR at kFirstCsr plus its address.
  static constexpr unsigned kProgramCounter = 32;
  static constexpr unsigned kFirstCsr = 65;

  // Null takes the debugger away, with its breakpoints and watchpoints.
  virtual void set_debugger(Debugger* debugger) = 0;

  // Each returns false if there is no such thing. A read of a device's register has no side
  // effect, and a write has the effect of firmware's own.
  virtual bool read_register(unsigned number, std::uint32_t& value) const = 0;
  virtual bool write_register(unsigned number, std::uint32_t value) = 0;
  virtual bool read_memory(std::uint32_t address, wire::Bytes data) = 0;
  virtual bool write_memory(std::uint32_t address, wire::ConstBytes data) = 0;

  virtual void set_breakpoint(std::uint32_t address, bool on) = 0;
  virtual void set_watchpoint(std::uint32_t address, std::uint32_t size, Watch watch, bool on) = 0;
  virtual void clear_points() = 0;
  // What the instruction at the program counter would halt for.
  virtual bool is_at_breakpoint() const = 0;
  virtual std::optional<Halt> watchpoint_hit() const = 0;
  virtual Position position() const = 0;
  // Halts once, before the next instruction that the core starts. After a halt, that is the one
  // which follows the instruction at the program counter.
  virtual void halt_at_next_instruction() = 0;

 protected:
  ~DebugTarget() = default;
};

}  // namespace verbena::cpu
