#pragma once

#include <array>
#include <functional>
#include <string>
#include <tlm>
#include <vector>

#include "verbena/rtl_models/cpu/line_coverage.hpp"
#include "verbena/rtl_models/cpu/observer.hpp"
#include "verbena/rtl_models/cpu/register_names.hpp"
#include "verbena/rtl_models/sim/calendar.hpp"
#include "verbena/rtl_models/sim/register_bank.hpp"

namespace verbena::cpu {

// Why a core has stopped running its firmware.
struct Ending {
  enum class Kind : std::uint8_t { kCrash, kExit, kResetRequest, kWatchdogReset };

  Kind kind = Kind::kCrash;
  Picoseconds time;
  std::string cause;     // a clause, such as "the watchdog bit"
  std::string location;  // a function, with its file and line if they are known
  std::uint32_t exit_code = 0;
  std::vector<Access> accesses;  // the last ones, oldest first
};

enum class WatchdogAction : std::uint8_t { kCrash, kReset, kOff };
inline constexpr Picoseconds kWatchdogPeriod = milliseconds(10);

// What runs a chip's firmware, which boots when the simulation starts.
class Cpu : public sc_core::sc_module,
            public sim::InterruptInput,
            protected tlm::tlm_bw_transport_if<> {
 public:
  tlm::tlm_initiator_socket<> bus{"bus"};

  // A power cycle.
  virtual void reset() = 0;
  virtual std::uint64_t instructions() const { return 0; }

  // Before it boots. Throws std::invalid_argument, with the cause, if the image has no line table.
  virtual void start_coverage() = 0;
  virtual LineCoverage coverage() const = 0;

  RegisterNames& register_names() { return register_names_; }
  const RegisterNames& register_names() const { return register_names_; }
  void add_observer(Observer& observer) { observers_.push_back(&observer); }
  void set_watchdog_action(WatchdogAction action) { watchdog_action_ = action; }
  // Without one, an ending throws std::runtime_error.
  void set_ending_handler(std::function<void(const Ending&)> handler) {
    ending_handler_ = std::move(handler);
  }

 protected:
  Cpu(const sc_core::sc_module_name& name, sim::Calendar& calendar);

  // At the core's own time, which runs ahead of the calendar's. False if nothing answers.
  [[nodiscard]] bool access(tlm::tlm_command command, std::uint32_t address, wire::Bytes data,
                            Picoseconds time);
  // The bus has held the core for wait states.
  virtual void wait_for_bus(Picoseconds time) = 0;
  const Access& last_access() const { return history_[(accesses_ - 1) % history_.size()]; }
  // Adds the last accesses. The core must then run no further until it is reset.
  void end(Ending ending);

  template <class... Parameters, class... Arguments>
  void notify(void (Observer::*event)(Parameters...), const Arguments&... arguments) const {
    for (Observer* const observer : observers_) {
      (observer->*event)(arguments...);
    }
  }
  bool is_observed() const { return !observers_.empty(); }

  sim::Calendar& calendar_;
  WatchdogAction watchdog_action_ = WatchdogAction::kCrash;

 private:
  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& /*access*/,
                                     tlm::tlm_phase& /*phase*/, sc_core::sc_time& /*delay*/) final {
    return tlm::TLM_COMPLETED;
  }
  void invalidate_direct_mem_ptr(sc_dt::uint64 /*start*/, sc_dt::uint64 /*end*/) final {}

  std::array<Access, 8> history_;  // a ring
  std::uint64_t accesses_ = 0;
  std::vector<Observer*> observers_;
  std::function<void(const Ending&)> ending_handler_;
  RegisterNames register_names_;
};

}  // namespace verbena::cpu
