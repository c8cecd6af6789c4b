#include "verbena/rtl_models/cpu/native_guard.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unwind.h>

#include <csetjmp>
#include <csignal>
#include <utility>

#include "verbena/firmware/hal/assert.hpp"
#include "verbena/rtl_models/cpu/fiber.hpp"
#include "verbena/rtl_models/cpu/register_names.hpp"

namespace verbena::cpu {
namespace {

using Kind = NativeFault::Kind;

// Firmware that is deeper than this may not call the model, which needs stack of its own.
constexpr std::uintptr_t kDeepestCall = 1 << 20;
// A loop that never calls the HAL takes no simulated time, so CPU time has to end it.
constexpr timeval kTick{.tv_sec = 0, .tv_usec = 250'000};
constexpr int kSpinTicks = 4;

struct Guard {
  sigjmp_buf escape;
  std::uintptr_t stack_top = 0;
  volatile bool in_firmware = false;
  volatile int ticks = 0;  // since the handler began or last reached the model
};

constinit thread_local Guard guard{};
constinit thread_local NativeFault last_fault;
bool catching_signals = false;
std::array<struct sigaction, NSIG> earlier_actions;

_Unwind_Reason_Code note_call(_Unwind_Context* context, void* /*unused*/) {
  int interrupted = 0;
  const std::uintptr_t next = _Unwind_GetIPInfo(context, &interrupted);
  last_fault.calls[last_fault.depth++] = interrupted != 0 ? next : next - 1;
  return last_fault.depth < last_fault.calls.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void on_failed_assertion(const char* text) {
  if (guard.in_firmware) {
    last_fault.assertion = text;
    abandon_firmware(Kind::kAssertion);
  }
}

// A wild call has left its return address, and nothing that the unwinder could start from.
void undo_wild_call([[maybe_unused]] ucontext_t& context, [[maybe_unused]] std::uintptr_t target) {
#if defined(__x86_64__)
  auto& registers = context.uc_mcontext.gregs;
  if (static_cast<std::uintptr_t>(registers[REG_RIP]) == target) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    registers[REG_RIP] = *reinterpret_cast<const greg_t*>(registers[REG_RSP]) - 1;
    registers[REG_RSP] += sizeof(greg_t);
  }
#elif defined(__aarch64__)
  if (context.uc_mcontext.pc == target) {
    context.uc_mcontext.pc = context.uc_mcontext.regs[30] - 4;
  }
#endif
}

void on_fault_signal(int signal, siginfo_t* info, void* context) {
  if (guard.in_firmware) {
    const auto address = reinterpret_cast<std::uintptr_t>(info->si_addr);
    if (signal == SIGSEGV) {
      undo_wild_call(*static_cast<ucontext_t*>(context), address);
    }
    last_fault.signal = signal;
    const bool overflow =
        signal == SIGSEGV && guard.stack_top - address < Fiber::kStackBytes + Fiber::kGuardBytes;
    abandon_firmware(overflow ? Kind::kStackOverflow : Kind::kSignal, address);
  }
  sigaction(signal, &earlier_actions[signal], nullptr);
  if (info->si_code <= 0 || signal == SIGTRAP) {  // the others come again by themselves
    raise(signal);
  }
}

void on_tick(int /*signal*/, siginfo_t* /*info*/, void* /*context*/) {
  guard.ticks = guard.ticks + 1;
  if (guard.in_firmware && guard.ticks > kSpinTicks) {
    abandon_firmware(Kind::kSpin);
  }
}

void on_sanitizer_report() {
  if (guard.in_firmware) {
    abandon_firmware(Kind::kSanitizer);
  }
}

void catch_signals() {
  stack_t stack{};
  sigaltstack(nullptr, &stack);
  if ((stack.ss_flags & SS_DISABLE) != 0) {  // AddressSanitizer has its own
    static std::array<char, 256 << 10> space;
    stack = {.ss_sp = space.data(), .ss_flags = 0, .ss_size = space.size()};
    sigaltstack(&stack, nullptr);
  }

  struct sigaction action {};
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART;
  action.sa_sigaction = on_fault_signal;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT}) {
    sigaction(signal, &action, &earlier_actions[signal]);
  }
  action.sa_sigaction = on_tick;
  sigaction(SIGVTALRM, &action, nullptr);
  const itimerval ticks{kTick, kTick};
  setitimer(ITIMER_VIRTUAL, &ticks, nullptr);
}

std::string describe_signal(const NativeFault& fault) {
  switch (fault.signal) {
    case SIGSEGV:
    case SIGBUS:
      return fmt::format("firmware trapped on the bad host address {:#x}", fault.address);
    case SIGFPE:
      return "firmware trapped on a division by zero or one that overflowed";
    case SIGABRT:
      return "firmware called abort";
    default:
      return "firmware trapped on an illegal or trap instruction";
  }
}

}  // namespace

const NativeFault* run_guarded(const std::function<void()>& handler) {
  // Other chips may be due in the same instant, and a sanitizer's second report would be fatal.
  if (last_fault.kind == Kind::kSanitizer) {
    return &last_fault;
  }
  [[maybe_unused]] static const hal::FailureHook hook = hal::failure_hook = on_failed_assertion;
  guard.stack_top = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (sigsetjmp(guard.escape, 0) != 0) {
    return &last_fault;
  }
  guard.ticks = 0;
  guard.in_firmware = true;
  try {
    handler();
  } catch (...) {  // from the model
    guard.in_firmware = false;
    throw;
  }
  guard.in_firmware = false;
  return nullptr;
}

void leave_guard_during(const std::function<void()>& suspend) {
  const InModel in_model;
  const Guard own = guard;
  suspend();
  guard = own;
}

void abandon_firmware(Kind kind, std::uintptr_t address, std::uint32_t index) {
  guard.in_firmware = false;
  last_fault.index = index;
  last_fault.kind = kind;
  last_fault.address = address;
  last_fault.depth = 0;
  _Unwind_Backtrace(note_call, nullptr);
  siglongjmp(guard.escape, 1);
}

std::string describe_fault(const NativeFault& fault, const RegisterNames& names) {
  switch (fault.kind) {
    case Kind::kAssertion:
      return fmt::format("the assertion '{}' failed", fault.assertion);
    case Kind::kRefusedAccess:
      return "nothing answered an access";
    case Kind::kBadIndex:
      return names.describe_bad_index(static_cast<std::uint32_t>(fault.address), fault.index);
    case Kind::kWatchdog:
      return "the watchdog bit after 10 ms without a feed";
    case Kind::kSpin:
      return "the watchdog bit after a second of the host's CPU time without a register access";
    case Kind::kStackOverflow:
      return "the stack overflowed";
    case Kind::kSanitizer:
      return "a sanitizer found an error, and its report is on standard error";
    case Kind::kSignal:
      break;
  }
  return describe_signal(fault);
}

void catch_host_faults(void* image) {
  if (!std::exchange(catching_signals, true)) {
    catch_signals();
  }
  // GCC's two runtimes each have a callback of their own.
  for (const char* const symbol : {"__asan_init", "__ubsan_handle_add_overflow"}) {
    Dl_info runtime{};
    if (dladdr(dlsym(image, symbol), &runtime) == 0) {
      continue;
    }
    void* const library = dlopen(runtime.dli_fname, RTLD_NOW | RTLD_NOLOAD);
    if (void* const setter = dlsym(library, "__sanitizer_set_death_callback")) {
      reinterpret_cast<void (*)(void (*)())>(setter)(on_sanitizer_report);
    }
  }
}

InModel::InModel() {
  if (guard.stack_top - reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) >
      kDeepestCall) {
    abandon_firmware(Kind::kStackOverflow);
  }
  guard.in_firmware = false;
}

InModel::~InModel() {
  guard.ticks = 0;
  guard.in_firmware = true;
}

}  // namespace verbena::cpu
