// The core's profile, and its side of the debugger.
#include <algorithm>

#include "verbena/firmware/regs/cpu.hpp"
#include "verbena/rtl_models/cpu/riscv/core.hpp"

namespace verbena::cpu {

using riscv::Hart;

// One instruction, which starts in the same cycle as it would unwatched.
Hart::Stop Core::step_watched() {
  if (debug_.debugger != nullptr) {
    consult_debugger();
  }
  const std::uint32_t pc = hart_.registers().pc;
  const Cost before{hart_.instructions(), hart_.cycle()};
  const Hart::Stop stop = hart_.run(hart_.cycle() + 1);
  if (!profile_.empty()) {
    const riscv::Function* const function = image_->function_at(pc);
    Cost& cost =
        function != nullptr ? profile_[function - image_->functions().data()] : profile_.back();
    cost.instructions += hart_.instructions() - before.instructions;
    cost.cycles += hart_.cycle() - before.cycles;
  }
  return stop;
}

std::vector<FunctionCost> Core::profile() const {
  const auto& functions = image_->functions();
  std::vector<FunctionCost> costs;
  for (std::size_t i = 0; i < profile_.size(); ++i) {
    if (profile_[i].instructions != 0) {
      costs.push_back({i < functions.size() ? functions[i].name : "(no symbol)",
                       profile_[i].instructions, sim::kCycle * profile_[i].cycles});
    }
  }
  std::ranges::stable_sort(costs, std::greater{}, &FunctionCost::time);
  return costs;
}

void Core::consult_debugger() {
  if (debug_.breakpoints.contains(hart_.registers().pc)) {
    halt({Halt::Reason::kBreakpoint});
  } else if (debug_.wanted) {
    halt({*debug_.wanted});
  }
  const auto next = debug_.watchpoints.empty() ? std::nullopt : hart_.next_access();
  if (!next) {
    return;
  }
  for (const auto& [bytes, watch] : debug_.watchpoints) {
    if (bytes.meets(next->bytes) && watch != (next->write ? Watch::kRead : Watch::kWrite)) {
      return halt({Halt::Reason::kWatchpoint, watch, std::max(bytes.begin, next->bytes.begin)});
    }
  }
}

void Core::halt(const Halt& why) {
  close_burst();
  debug_.wanted.reset();
  debug_.halted = true;
  debug_.debugger->halted(why);
  debug_.halted = false;
}

bool Core::read_register(unsigned number, std::uint32_t& value) const {
  if (number <= kProgramCounter) {
    value = number == kProgramCounter ? hart_.registers().pc : hart_.registers().x[number];
    return true;
  }
  const auto csr = hart_.read_csr(number - kFirstCsr);
  value = csr.value_or(value);
  return csr.has_value();
}

bool Core::write_register(unsigned number, std::uint32_t value) {
  if (number == kProgramCounter) {
    hart_.registers().pc = value & ~1U;
  } else if (number > kProgramCounter) {
    return hart_.write_csr(number - kFirstCsr, value);
  } else if (number != 0) {
    hart_.registers().x[number] = value;
  }
  return true;
}

bool Core::read_memory(std::uint32_t address, wire::Bytes data) {
  if (address >= riscv::kRamBase) {
    return hart_.memory().read(address, data);
  }
  // Registers answer only for whole words.
  regs::WordBytes word{};
  for (std::size_t i = 0; i < data.size(); ++i, ++address) {
    if ((i == 0 || address % 4 == 0) && !peek_word(address & ~3U, word)) {
      return false;
    }
    data[i] = word[address % 4];
  }
  return true;
}

bool Core::peek_word(std::uint32_t address, regs::WordBytes& word) {
  using regs::cpu::Time;
  if (Time::kPlace.holds_word(address - regs::cpu::kWindow.base, word.size())) {
    const Picoseconds time = std::max(now(), calendar_.now());
    regs::put_word(Time::decode(time.count), address, word);
    return true;
  }
  return peek(address, word);
}

void Core::set_breakpoint(std::uint32_t address, bool on) {
  if (on) {
    debug_.breakpoints.insert(address);
  } else {
    debug_.breakpoints.erase(address);
  }
}

void Core::set_watchpoint(std::uint32_t address, std::uint32_t size, Watch watch, bool on) {
  std::erase_if(debug_.watchpoints, [&](const Watchpoint& old) {
    return old.bytes.begin == address && old.bytes.size == size && old.watch == watch;
  });
  if (on) {
    debug_.watchpoints.push_back({{address, size}, watch});
  }
}

}  // namespace verbena::cpu
