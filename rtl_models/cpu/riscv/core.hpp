#pragma once

#include <optional>
#include <set>

#include "verbena/firmware/regs/register.hpp"
#include "verbena/rtl_models/cpu/riscv/elf_file.hpp"
#include "verbena/rtl_models/cpu/riscv/hart.hpp"
#include "verbena/rtl_models/cpu/riscv/riscv_cpu.hpp"

namespace verbena::cpu {

class RiscvImage : public riscv::ElfFile {
 public:
  using ElfFile::ElfFile;
};

// A hart on the calendar and the chip's bus, with its timer, watchdog and log.
class Core final : public RiscvCpu, private riscv::Bus {
 public:
  Core(const sc_core::sc_module_name& name, sim::Calendar& calendar,
       std::shared_ptr<const RiscvImage> image)
      : RiscvCpu(name, calendar), image_(std::move(image)), hart_(image_->program(), *this) {
    schedule();
  }

  void reset() override;
  void set_interrupt(bool high) override;
  std::uint64_t instructions() const override { return hart_.instructions(); }

  void start_profile() override { profile_.assign(image_->functions().size() + 1, {}); }
  std::vector<FunctionCost> profile() const override;

  void set_debugger(Debugger* debugger) override { debug_ = {debugger}; }
  bool read_register(unsigned number, std::uint32_t& value) const override;
  bool write_register(unsigned number, std::uint32_t value) override;
  bool read_memory(std::uint32_t address, wire::Bytes data) override;
  bool write_memory(std::uint32_t address, wire::ConstBytes data) override {
    return hart_.memory().write(address, data);
  }
  void set_breakpoint(std::uint32_t address, bool on) override;
  void set_watchpoint(std::uint32_t address, std::uint32_t size, Watch watch, bool on) override;
  void halt_at_next_instruction() override {
    debug_.wanted = debug_.halted ? Halt::Reason::kStep : Halt::Reason::kRequest;
  }

 private:
  // In cycles. The core runs no further than a quantum ahead of the calendar.
  static constexpr std::int64_t kQuantum = 1'000;
  static constexpr std::int64_t kWatchdogPeriod = 10'000'000;
  static constexpr std::int64_t kNeverCycle = kNever.count / sim::kCycle.count;

  enum class State : std::uint8_t { kOff, kAwake, kAsleep, kCrashed };

  // What a power cycle clears.
  struct Peripherals {
    std::uint32_t time_high = 0;
    std::uint32_t alarm_low = 0;
    std::uint32_t argument = 0;
    std::int64_t alarm = kNeverCycle;
    std::int64_t watchdog_bite = 0;
  };

  // The trap whose handler is running.
  struct Handling {
    riscv::Trap trap;
    riscv::Registers registers;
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
    std::uint64_t instructions = 0;
    std::int64_t cycles = 0;
  };

  Picoseconds now() const { return sim::kCycle * hart_.cycle(); }
  void schedule();
  void run_quantum();
  void run_until(std::int64_t end);
  void wake_up();
  void fall_asleep();
  void ring_alarm();
  void update_timer() {
    hart_.set_pending(riscv::Cause::kTimerInterrupt, hart_.cycle() >= peripherals_.alarm);
  }
  void feed_watchdog() { peripherals_.watchdog_bite = hart_.cycle() + kWatchdogPeriod; }

  void take(riscv::Trap trap);
  void die(std::string cause);
  void die_of_trap(std::string_view sequel);

  bool load(std::uint32_t address, wire::Bytes data) override;
  bool store(std::uint32_t address, wire::Bytes data) override;
  bool transfer(bool write, std::uint32_t address, wire::Bytes data);
  bool open_burst(bool write, std::uint32_t address);
  void close_burst();
  bool peek(std::uint32_t address, wire::Bytes data);
  [[gnu::noinline]] bool write_own(std::uint32_t address, std::uint32_t word);
  std::string text_at(std::uint32_t address) const;

  riscv::Hart::Stop step_watched();
  void consult_debugger();
  void halt(const Halt& why);
  bool peek_word(std::uint32_t address, regs::WordBytes& word);

  std::shared_ptr<const RiscvImage> image_;
  riscv::Hart hart_;
  State state_ = State::kOff;
  bool scheduled_ = false;
  std::int64_t alarm_event_ = kNeverCycle;  // the earliest that is known to be in the calendar
  Peripherals peripherals_;
  std::optional<Handling> handling_;
  Gathered gathered_;
  tlm::tlm_generic_payload peek_;
  Debug debug_;
  std::vector<Cost> profile_;  // of each function, then of all other code
};

}  // namespace verbena::cpu
