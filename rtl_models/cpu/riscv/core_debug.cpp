// The core's profile and coverage, and its side of the debugger.
#include <algorithm>
#include <map>

#include "verbena/firmware/regs/cpu.hpp"
#include "verbena/firmware/regs/finisher.hpp"
#include "verbena/rtl_models/cpu/riscv/core.hpp"

namespace verbena::cpu {

using riscv::Hart;

// One instruction, which starts in the same cycle as it would unwatched.
Hart::Stop Core::step_watched() {
  if (debug_.debugger != nullptr) {
    consult_debugger();
  }
  const std::uint32_t pc = hart_.registers().pc;
  const Cost before{0, hart_.instructions(), hart_.cycle()};
  const Hart::Stop stop = hart_.run(hart_.cycle() + 1);
  if (is_profiled_) {
    Cost& cost = costs_[pc];
    ++cost.starts;
    cost.instructions += hart_.instructions() - before.instructions;
    cost.cycles += hart_.cycle() - before.cycles;
  }
  return stop;
}

std::vector<FunctionCost> Core::profile() const {
  std::map<const riscv::Function*, FunctionCost> by_function;
  for (const auto& [address, cost] : costs_) {
    FunctionCost& sum = by_function[image_->function_at(address)];
    sum.instructions += cost.instructions;
    sum.time += period_ * cost.cycles;
  }
  std::vector<FunctionCost> costs;
  for (const auto& [function, sum] : by_function) {
    if (sum.instructions != 0) {
      costs.push_back(
          {function != nullptr ? function->name : "(no symbol)", sum.instructions, sum.time});
    }
  }
  std::ranges::stable_sort(costs, std::greater{}, &FunctionCost::time);
  return costs;
}

void Core::start_coverage() {
  if (coverage().empty()) {
    throw std::invalid_argument("it has no line table or symbols; build it with -g");
  }
  is_profiled_ = true;
}

LineCoverage Core::coverage() const {
  return line_coverage(
      image_->handle(), [](std::uint64_t function) { return function >= riscv::kRamBase; },
      [this](std::uint64_t /*function*/, std::uint64_t address) {
        const auto cost = costs_.find(static_cast<std::uint32_t>(address));
        return cost != costs_.end() ? cost->second.starts : 0;
      });
}

void Core::consult_debugger() {
  if (debug_.debugger->wants_halt()) {
    halt({Halt::Reason::kStep});
  } else if (is_at_breakpoint()) {
    halt({Halt::Reason::kBreakpoint});
  } else if (debug_.wanted) {
    halt({*debug_.wanted});
  }
  if (const std::optional<Halt> hit = watchpoint_hit()) {
    halt(*hit);
  }
}

std::optional<Halt> Core::watchpoint_hit() const {
  const auto next = debug_.watchpoints.empty() ? std::nullopt : hart_.next_access();
  if (!next) {
    return std::nullopt;
  }
  for (const auto& [bytes, watch] : debug_.watchpoints) {
    if (bytes.meets(next->bytes) &&
        ((next->writes && watch != Watch::kRead) || (next->reads && watch != Watch::kWrite))) {
      return Halt{Halt::Reason::kWatchpoint, watch, std::max(bytes.begin, next->bytes.begin)};
    }
  }
  return std::nullopt;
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
  // All registers but the UART's answer only for whole words.
  regs::WordBytes word{};
  for (std::size_t i = 0; i < data.size(); ++i, ++address) {
    if (peek_own(address, data.subspan(i, 1))) {
      continue;
    }
    if ((i == 0 || address % 4 == 0) && !peek_own(address & ~3U, word) &&
        !peek(address & ~3U, word)) {
      return false;
    }
    data[i] = word[address % 4];
  }
  return true;
}

// A debugger cannot end the run or write a log line in firmware's name.
bool Core::write_memory(std::uint32_t address, wire::ConstBytes data) {
  if (address >= riscv::kRamBase) {
    return hart_.memory().write(address, data);
  }
  if (regs::finisher::kWindow.holds(address) || regs::cpu::kWindow.holds(address)) {
    return false;
  }
  if (state_ == State::kAsleep) {
    hart_.idle_until(cycle_at(calendar_.now()));
    schedule();
  }
  close_burst();
  for (regs::WordBytes word{}; !data.empty();) {
    const auto size =
        static_cast<std::uint32_t>(std::min<std::size_t>(data.size(), 4 - address % 4));
    const wire::Bytes piece(word.data(), size);
    std::copy_n(data.begin(), size, word.begin());
    if (!store_own(address, piece) &&
        !access(tlm::TLM_WRITE_COMMAND, address, piece, std::max(now(), calendar_.now()))) {
      return false;
    }
    address += size;
    data = data.subspan(size);
  }
  return true;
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
