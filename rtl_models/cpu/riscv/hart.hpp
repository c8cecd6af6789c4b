#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "verbena/rtl_models/cpu/riscv/memory.hpp"
#include "verbena/rtl_models/cpu/riscv/pmp.hpp"
#include "verbena/rtl_models/cpu/riscv/triggers.hpp"

namespace verbena::riscv {

// What an instruction takes, in cycles. All others take one.
namespace cost {
inline constexpr int kJump = 2;  // and a branch that is taken
inline constexpr int kLoad = 2;
inline constexpr int kMultiply = 3;
inline constexpr int kAtomic = 3;
inline constexpr int kDivide = 20;
inline constexpr int kBusAccess = 10;
inline constexpr int kTrap = 4;  // to enter its handler
}  // namespace cost

// The values of mcause.
enum class Cause : std::uint32_t {
  kFetchFault = 1,
  kIllegalInstruction = 2,
  kBreakpoint = 3,
  kMisalignedLoad = 4,
  kLoadFault = 5,
  kMisalignedStore = 6,
  kStoreFault = 7,
  kUserCall = 8,
  kMachineCall = 11,
  kSoftwareInterrupt = 0x8000'0003,
  kTimerInterrupt = 0x8000'0007,
  kExternalInterrupt = 0x8000'000b,
};

constexpr bool is_interrupt(Cause cause) {
  return static_cast<std::uint32_t>(cause) >> 31 != 0;
}

struct Trap {
  Cause cause;
  std::uint32_t value = 0;  // for mtval
  // What mcause does not tell apart.
  enum class Origin : std::uint8_t {
    kInstruction,
    kAtomic,
    kPmp,
    kTrigger
  } origin = Origin::kInstruction;
};

struct Registers {
  std::array<std::uint32_t, kDiscard + 1> x{};
  std::uint32_t pc = 0;
};

// Words that the hart may move one after the other, without calling the bus.
struct Burst {
  std::uint32_t next = 0;  // address
  std::uint32_t words_left = 0;
  std::uint8_t* data = nullptr;  // of the next word
  bool write = false;
};

// Every address below RAM. Each call returns false if nothing answers.
class Bus {
 public:
  virtual bool load(std::uint32_t address, std::span<std::uint8_t> data) = 0;
  virtual bool store(std::uint32_t address, std::span<std::uint8_t> data) = 0;
  // For the `time` CSR.
  virtual std::uint64_t mtime() const = 0;

 protected:
  ~Bus() = default;
};

// An RV32IMAC hart with Zba, Zbb and Zbs, and machine and user mode. Its owner decides when it
// runs and takes traps.
class Hart {
 public:
  enum class Stop : std::uint8_t {
    kPaused,     // its time is up, or an interrupt may be due
    kWaiting,    // it has finished a WFI
    kReturned,   // it has finished an MRET
    kException,  // the instruction at the program counter has raised exception(), and done nothing
  };

  Hart(const Program& program, Bus& bus);

  // Leaves the clock, the count of instructions and the interrupt lines alone.
  void reset();
  // Starts instructions until the clock reaches `until`. An unoptimised build takes a stack frame
  // for each, so that must be near.
  Stop run(std::int64_t until);
  // From a Bus: makes this instruction the last of run().
  void pause() { until_ = 0; }

  // For a Bus to open and close.
  Burst& burst() { return burst_; }

  void set_pending(Cause interrupt, bool pending) {
    pending_ = pending ? pending_ | bit_of(interrupt) : pending_ & ~bit_of(interrupt);
    if (has_wake_up()) {
      pause();
    }
  }
  bool is_enabled(Cause interrupt) const { return (csrs_.mie & bit_of(interrupt)) != 0; }
  // What ends a WFI, whatever mstatus says.
  bool has_wake_up() const { return (csrs_.mie & pending_) != 0; }
  std::optional<Cause> due_interrupt() const;
  Trap exception() const { return exception_; }
  std::uint32_t exception_handler() const { return csrs_.mtvec & ~3U; }
  void enter_handler(Trap trap);

  // Both fail if there is no such CSR, and the second if it is read-only.
  std::optional<std::uint32_t> read_csr(std::uint32_t number) const;
  bool write_csr(std::uint32_t number, std::uint32_t value);

  // That the instruction at the program counter will make.
  std::optional<MemoryAccess> next_access() const {
    return access_of(memory_.fetch_quickly(registers_.pc));
  }

  std::int64_t cycle() const { return cycle_; }
  void idle_until(std::int64_t cycle) { cycle_ = std::max(cycle_, cycle); }
  std::uint64_t instructions() const { return instructions_; }
  Registers& registers() { return registers_; }
  const Registers& registers() const { return registers_; }
  Memory& memory() { return memory_; }
  const Memory& memory() const { return memory_; }

 private:
  struct Csrs {
    std::uint32_t mstatus = 0;
    std::uint32_t mie = 0;
    std::uint32_t mtvec = 0;
    std::uint32_t mscratch = 0;
    std::uint32_t mepc = 0;
    std::uint32_t mcause = 0;
    std::uint32_t mtval = 0;
    std::uint32_t mcounteren = 0;
    std::uint32_t mcountinhibit = 0;
    // What each counter adds to the clock or to the count of instructions; while it is inhibited,
    // its value.
    std::uint64_t mcycle_offset = 0;
    std::uint64_t minstret_offset = 0;
  };

  static constexpr std::uint32_t bit_of(Cause interrupt) {
    return 1U << (static_cast<std::uint32_t>(interrupt) & 31);
  }

  struct Threaded;

  Stop run_alone();
  Stop run_special(Instruction instruction);
  std::optional<Trap> run_atomic(const Instruction& instruction);
  std::optional<MemoryAccess> access_of(const Instruction& instruction) const;
  Stop raise_illegal();
  bool transfer(const Instruction& instruction);
  bool exchange_csr(const Instruction& instruction);
  bool may_access_csr(std::uint32_t number) const;
  std::optional<std::uint32_t> read_protection_csr(std::uint32_t number) const;
  bool write_protection_csr(std::uint32_t number, std::uint32_t value);
  std::uint64_t counted(std::uint32_t counter) const;
  std::uint64_t& offset_of(std::uint32_t counter);
  void inhibit_counters(std::uint32_t inhibited);
  bool may_wait() const;
  std::uint32_t leave_handler();
  Stop raise(Cause cause, std::uint32_t value) { return raise({cause, value}); }
  Stop raise(Trap trap);

  // The exception that PMP or a trigger raises before the instruction, if any.
  std::optional<Trap> check(const Instruction& instruction) const;
  // False while check() would find nothing, which lets the threaded code run.
  bool needs_checks() const;
  bool triggers_are_on() const;
  Privilege data_privilege() const;

  Registers registers_;
  std::int64_t cycle_ = 0;
  std::int64_t until_ = 0;
  std::uint64_t instructions_ = 0;
  std::uint32_t pending_ = 0;
  std::uint32_t entry_;
  Privilege privilege_ = Privilege::kMachine;
  bool is_checked_ = false;  // needs_checks(), kept for the inner loop
  Burst burst_;
  Csrs csrs_;
  Trap exception_{};
  std::uint32_t bus_word_ = 0;  // as a local, it would keep a tail call from becoming a jump
  Memory memory_;
  Bus& bus_;
  std::optional<std::uint32_t> reservation_;  // the address of the last LR
  Pmp pmp_;
  Triggers triggers_;
};

}  // namespace verbena::riscv
