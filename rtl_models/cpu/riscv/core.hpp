#pragma once

#include <optional>
#include <set>
#include <unordered_map>

#include "verbena/firmware/regs/register.hpp"
#include "verbena/rtl_models/cpu/riscv/clint.hpp"
#include "verbena/rtl_models/cpu/riscv/elf_file.hpp"
#include "verbena/rtl_models/cpu/riscv/hart.hpp"
#include "verbena/rtl_models/cpu/riscv/plic.hpp"
#include "verbena/rtl_models/cpu/riscv/post_mortem.hpp"
#include "verbena/rtl_models/cpu/riscv/riscv_cpu.hpp"
#include "verbena/rtl_models/cpu/riscv/uart.hpp"

namespace verbena::cpu {

class RiscvImage : public riscv::ElfFile {
 public:
  using ElfFile::ElfFile;

  // Where test suites leave their verdict.
  const std::optional<std::uint32_t> tohost = symbol("tohost");
};

// A hart on the calendar and the chip's bus, with the devices that answer it alone.
class Core final : public RiscvCpu, private riscv::Bus {
 public:
  Core(const sc_core::sc_module_name& name, sim::Calendar& calendar,
       std::shared_ptr<const RiscvImage> image, Picoseconds clock_period);

  void reset() override;
  void set_interrupt(bool high) override;
  std::uint64_t instructions() const override { return hart_.instructions(); }

  void start_profile() override { is_profiled_ = true; }
  std::vector<FunctionCost> profile() const override;
  void start_coverage() override;
  LineCoverage coverage() const override;

  void set_debugger(Debugger* debugger) override {
    debug_ = {.debugger = debugger, .halted = debug_.halted};
  }
  bool read_register(unsigned number, std::uint32_t& value) const override;
  bool write_register(unsigned number, std::uint32_t value) override;
  bool read_memory(std::uint32_t address, wire::Bytes data) override;
  bool write_memory(std::uint32_t address, wire::ConstBytes data) override;
  void set_breakpoint(std::uint32_t address, bool on) override;
  void set_watchpoint(std::uint32_t address, std::uint32_t size, Watch watch, bool on) override;
  void clear_points() override { debug_ = {.debugger = debug_.debugger, .halted = debug_.halted}; }
  bool is_at_breakpoint() const override {
    return debug_.breakpoints.contains(hart_.registers().pc);
  }
  std::optional<Halt> watchpoint_hit() const override;
  Position position() const override { return Position{hart_.instructions() + exceptions_}; }
  void halt_at_next_instruction() override {
    debug_.wanted = debug_.halted ? Halt::Reason::kStep : Halt::Reason::kRequest;
  }

 private:
  // The core runs no further than this ahead of the calendar.
  static constexpr Picoseconds kQuantum = microseconds(1);
  static constexpr std::int64_t kNeverCycle = kNever.count;

  enum class State : std::uint8_t { kOff, kAwake, kAsleep, kEnded };

  // The `cpu` block, and the cycles in which things fall due. A reset clears them.
  struct Peripherals {
    std::uint32_t time_high = 0;
    std::uint32_t alarm_low = 0;
    std::uint32_t argument = 0;
    std::int64_t alarm = kNeverCycle;
    std::int64_t timer = 0;  // the CLINT's
    std::int64_t watchdog_bite = 0;
    std::uint64_t last_tohost = 0;
  };

  // What a crash report needs of the traps since the last MRET or WFI.
  struct TrapHistory {
    std::optional<riscv::TakenTrap> latest;
    std::uint64_t instructions_at_latest = 0;
    unsigned repeats = 0;  // of the latest, at the same instruction
    std::optional<riscv::TakenTrap> before_repeats;
  };

  // Consecutive words of one of the chip's memories, which cross the bus as one access.
  struct Gathered {
    static constexpr std::uint32_t kLine = 256;  // bytes, which no burst crosses

    Picoseconds time;
    std::uint32_t address = 0;
    std::array<std::uint8_t, kLine> line{};
  };

  struct Watchpoint {
    riscv::AddressRange bytes;
    Watch watch;
  };

  struct Debug {
    Debugger* debugger = nullptr;
    std::set<std::uint32_t> breakpoints;
    std::vector<Watchpoint> watchpoints;
    std::optional<Halt::Reason> wanted;
    bool halted = false;
  };

  struct Cost {
    std::uint64_t starts = 0;
    std::uint64_t instructions = 0;
    std::int64_t cycles = 0;
  };

  Picoseconds now() const { return period_ * hart_.cycle(); }
  // The first that starts at `time` or later.
  void wait_for_bus(Picoseconds time) override { hart_.idle_until(hart_.cycle() + cycle_at(time)); }
  std::int64_t cycle_at(Picoseconds time) const {
    return time < kNever ? (time.count + period_.count - 1) / period_.count : kNeverCycle;
  }
  void schedule();
  void run_quantum();
  void run_until(std::int64_t end);
  void wake_up();
  void fall_asleep();
  void set_wake_up_event();
  void wake_up_event_came();
  void update_interrupts();
  void feed_watchdog() { peripherals_.watchdog_bite = hart_.cycle() + watchdog_cycles(); }
  std::int64_t watchdog_cycles() const {
    return watchdog_action_ == WatchdogAction::kOff ? kNeverCycle / 2 : watchdog_period_;
  }

  void take(riscv::Trap trap);
  void watchdog_bit();
  void poll_tohost();
  void die(std::string cause) { stop({.cause = std::move(cause)}); }
  // Puts the registers back as they were at the trap, for the report and the debugger.
  std::string return_to(const riscv::TakenTrap& taken);
  void stop(Ending ending);

  // core_bus.cpp
  bool load(std::uint32_t address, wire::Bytes data) override;
  bool store(std::uint32_t address, wire::Bytes data) override;
  std::uint64_t mtime() const override { return clint_.mtime(now()); }
  bool refuse(bool write, std::uint32_t address, wire::ConstBytes data);
  bool load_own(std::uint32_t address, wire::Bytes data);
  bool peek_own(std::uint32_t address, wire::Bytes data) const;
  bool store_own(std::uint32_t address, wire::ConstBytes data);
  bool write_cpu_block(std::uint32_t address, std::uint32_t word);
  void write_finisher(std::uint32_t word);
  bool transfer(bool write, std::uint32_t address, wire::Bytes data);
  bool open_burst(bool write, std::uint32_t address);
  void close_burst();
  bool peek(std::uint32_t address, wire::Bytes data);
  std::string text_at(std::uint32_t address) const;

  // core_debug.cpp
  riscv::Hart::Stop step_watched();
  void consult_debugger();
  void halt(const Halt& why);

  std::shared_ptr<const RiscvImage> image_;
  Picoseconds period_;  // of the clock
  std::int64_t quantum_ = cycle_at(kQuantum);
  std::int64_t watchdog_period_ = cycle_at(kWatchdogPeriod);
  State state_ = State::kOff;
  bool scheduled_ = false;
  bool is_profiled_ = false;
  std::int64_t wake_up_event_ = kNeverCycle;  // the earliest that is known to be in the calendar
  Peripherals peripherals_;
  riscv::Plic plic_;
  Debug debug_;
  riscv::Hart hart_;
  Gathered gathered_;
  tlm::tlm_generic_payload peek_;
  riscv::Clint clint_;
  riscv::Uart uart_;
  TrapHistory traps_;
  std::uint64_t exceptions_ = 0;
  Access refused_;                                 // the last access that nothing answered
  std::unordered_map<std::uint32_t, Cost> costs_;  // by address, for the profile and coverage
};

}  // namespace verbena::cpu
