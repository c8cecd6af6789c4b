#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

// Gets the simulator back from native firmware that cannot go on. A thread runs one handler at a
// time.
namespace verbena::cpu {

class RegisterNames;

struct NativeFault {
  enum class Kind : std::uint8_t {
    kAssertion,
    kRefusedAccess,
    kBadIndex,
    kWatchdog,
    kSpin,
    kStackOverflow,
    kSignal,
    kSanitizer,
  };

  std::span<const std::uintptr_t> backtrace() const { return {calls.data(), depth}; }

  Kind kind = Kind::kAssertion;
  std::uintptr_t address = 0;
  std::uint32_t index = 0;
  int signal = 0;
  const char* assertion = nullptr;
  std::array<std::uintptr_t, 64> calls{};  // innermost first
  std::size_t depth = 0;
};

// Null if the handler returned.
const NativeFault* run_guarded(const std::function<void()>& handler);
// Calls `suspend`, during which other chips' handlers may run, and then guards this one again.
void leave_guard_during(const std::function<void()>& suspend);
// Returns from run_guarded, and runs no destructor on the way.
[[noreturn]] void abandon_firmware(NativeFault::Kind kind, std::uintptr_t address = 0,
                                   std::uint32_t index = 0);
std::string describe_fault(const NativeFault& fault, const RegisterNames& names);

// From now on signals, endless loops and sanitizers' reports are faults too. `image` is from
// dlopen, and its sanitizers are the ones meant.
void catch_host_faults(void* image);

// Marks a call from firmware into the simulator, which is never abandoned half done, and whose
// faults are not the firmware's.
class InModel {
 public:
  InModel();
  ~InModel();
  InModel(const InModel&) = delete;
  InModel& operator=(const InModel&) = delete;
};

}  // namespace verbena::cpu
