// run_core ELF [ORDER...]: runs an image on RISC-V cores until nothing is left to happen, and
// prints what does. Times are in nanoseconds. The orders:
//
//   cores N | dump ADDRESS BYTES | profile | break ADDRESS | watch ADDRESS BYTES KIND | steps N
//   set REGISTER VALUE | poke ADDRESS WORD   (both at the first halt)
//   slices NANOSECONDS   (pauses the calendar that often, as a live fabric does)
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <map>
#include <utility>

#include "verbena/rtl_models/cpu/riscv/riscv_cpu.hpp"
#include "verbena/rtl_models/sim/kernel_time.hpp"

namespace verbena::cpu {
namespace {

using Orders = std::map<std::string, std::vector<std::uint32_t>>;

std::int64_t in_ns(Picoseconds time) {
  return time.count / 1000;
}

// The least that a core needs around it.
class Board final : public sc_core::sc_module, public sim::RegisterBank, Observer, Debugger {
 public:
  Board(const sc_core::sc_module_name& name, sim::Calendar& calendar,
        std::shared_ptr<const RiscvImage> image, Orders orders)
      : sc_module(name),
        calendar_(calendar),
        orders_(std::move(orders)),
        core_(make_riscv_cpu("core", calendar, std::move(image), sim::kCycle)) {
    core_->bus.bind(register_socket);
    core_->add_observer(*this);
    core_->set_ending_handler([](const Ending& crash) {
      if (crash.kind == Ending::Kind::kExit) {
        return fmt::print("exit {}\n", crash.exit_code);
      }
      fmt::print("crash {} {} | {} |", in_ns(crash.time), crash.cause, crash.location);
      for (const Access& access : crash.accesses) {
        fmt::print(" {:#x}", access.address);
      }
      fmt::print("\n");
    });
    if (orders_.contains("profile")) {
      core_->start_profile();
    }
    if (orders_.contains("break") || orders_.contains("watch") || orders_.contains("steps")) {
      attach();
    }
  }

  void report() {
    fmt::print("instructions {}\n", core_->instructions());
    for (const FunctionCost& cost : core_->profile()) {
      fmt::print("profile {} {} {}\n", cost.name, cost.instructions, in_ns(cost.time));
    }
    if (const auto& dump = orders_["dump"]; !dump.empty()) {
      std::vector<std::uint8_t> bytes(dump.at(1));
      fmt::print("dump {}", core_->read_memory(dump[0], bytes) ? "" : "refused ");
      for (const std::uint8_t byte : bytes) {
        fmt::print("{:02x}", byte);
      }
      fmt::print("\n");
    }
  }

 private:
  static constexpr std::uint32_t kScratch = 0x100;  // a word that outlasts a reset
  static constexpr std::uint32_t kRaiseAfter = 0x104;
  static constexpr std::uint32_t kLower = 0x108;
  static constexpr std::uint32_t kResetAfter = 0x10c;
  static constexpr std::uint32_t kLead = 0x110;  // a write prints the core's lead on the calendar
  // Its last line of 256 bytes is not whole.
  static constexpr std::uint32_t kMemory = 0x1000;

  bool read_registers(std::uint32_t address, wire::Bytes data) const override {
    if (address >= kMemory && address + data.size() <= kMemory + memory_.size()) {
      std::copy_n(&memory_[address - kMemory], data.size(), data.begin());
      return true;
    }
    std::memcpy(data.data(), &scratch_, std::min(data.size(), sizeof(scratch_)));
    return address == kScratch && data.size() <= sizeof(scratch_);
  }

  bool write_registers(std::uint32_t address, wire::ConstBytes data) override {
    if (address >= kMemory && address + data.size() <= kMemory + memory_.size()) {
      std::ranges::copy(data, &memory_[address - kMemory]);
      return true;
    }
    std::uint32_t word = 0;
    std::memcpy(&word, data.data(), data.size());
    const Picoseconds now = sim::time_after(access_delay());
    switch (address) {
      case kScratch:
        scratch_ = word;
        return true;
      case kRaiseAfter:
        word == 0 ? raise() : calendar_.at<&Board::raise>(now + nanoseconds(word), this);
        return true;
      case kLower:
        core_->set_interrupt(false);
        return true;
      case kResetAfter:
        calendar_.at<&Board::reset>(now + nanoseconds(word), this);
        return true;
      case kLead:
        fmt::print("lead {}\n", in_ns(now - calendar_.now()));
        return true;
      default:
        return false;
    }
  }

  void raise() { core_->set_interrupt(true); }
  void reset() { core_->reset(); }

  void began(Picoseconds time, Activity activity) override {
    fmt::print("began {} {}\n", in_ns(time),
               std::array{"boot", "interrupt", "timer"}.at(static_cast<std::size_t>(activity)));
  }
  void ended(Picoseconds time) override { fmt::print("ended {}\n", in_ns(time)); }
  void uart_sent(Picoseconds /*time*/, char byte) override {
    fmt::print("uart {}\n", static_cast<std::uint8_t>(byte));
  }
  void logged(Picoseconds time, std::string_view text, std::uint32_t value) override {
    fmt::print("log {} {} {}\n", in_ns(time), text, value);
  }

  void attach() {
    core_->set_debugger(this);
    for (const std::uint32_t address : orders_["break"]) {
      core_->set_breakpoint(address, true);
    }
    if (const auto& watch = orders_["watch"]; !watch.empty()) {
      core_->set_watchpoint(watch[0], watch.at(1), static_cast<Watch>(watch.at(2)), true);
    }
    step();
  }

  void step() {
    if (auto& steps = orders_["steps"]; !steps.empty() && steps[0]-- > 0) {
      core_->halt_at_next_instruction();
    } else {
      steps.clear();
    }
  }

  void halted(const Halt& halt) override {
    constexpr std::array kReasons{"request", "step", "breakpoint", "watchpoint", "crash"};
    std::uint32_t pc = 0;
    core_->read_register(DebugTarget::kProgramCounter, pc);
    fmt::print("halt {} {}\n", kReasons.at(static_cast<std::size_t>(halt.reason)), pc);
    std::array<std::uint8_t, 8> time{};
    core_->read_memory(0x4000'f000, time);  // must not move the latch
    if (const auto set = std::exchange(orders_["set"], {}); !set.empty()) {
      core_->write_register(set[0], set.at(1));
    }
    if (const auto poke = std::exchange(orders_["poke"], {}); !poke.empty()) {
      core_->write_memory(poke[0], std::bit_cast<std::array<std::uint8_t, 4>>(poke.at(1)));
    }
    step();
  }

  sim::Calendar& calendar_;
  Orders orders_;
  std::unique_ptr<RiscvCpu> core_;
  std::uint32_t scratch_ = 0;
  std::array<std::uint8_t, 600> memory_{};
};

void run(const std::vector<std::string>& words) {
  Orders orders;
  std::vector<std::uint32_t>* numbers = &orders[""];
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (std::isdigit(words[i][0]) != 0) {
      numbers->push_back(static_cast<std::uint32_t>(std::stoul(words[i])));
    } else {
      numbers = &orders[words[i]];
    }
  }
  const auto image = load_riscv_image(words.at(0), NodeType::kSwitch, 256 * 1024);
  sim::Calendar calendar;
  std::deque<Board> boards;
  while (boards.size() < (orders.contains("cores") ? orders["cores"].at(0) : 1)) {
    boards.emplace_back(sc_core::sc_gen_unique_name("board"), calendar, image, orders);
  }
  if (const auto& slice = orders["slices"]; !slice.empty()) {
    while (calendar.next_event_time() != kNever) {
      calendar.run_until(calendar.next_event_time() + nanoseconds(slice[0]));
    }
  }
  calendar.run_until(kNever);
  fmt::print("quiet {}\n", in_ns(calendar.now()));
  boards.front().report();
}

}  // namespace
}  // namespace verbena::cpu

int sc_main(int argc, char* argv[]) {
  try {
    verbena::cpu::run({argv + 1, argv + argc});
    return 0;
  } catch (const std::invalid_argument& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
