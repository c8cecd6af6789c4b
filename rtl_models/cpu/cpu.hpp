#pragma once

#include <array>
#include <functional>
#include <string>
#include <tlm>
#include <vector>

#include "verbena/rtl_models/cpu/observer.hpp"
#include "verbena/rtl_models/sim/calendar.hpp"
#include "verbena/rtl_models/sim/register_bank.hpp"

namespace verbena::cpu {

// Why firmware cannot go on.
struct Crash {
  Picoseconds time;
  std::string cause;             // a clause, such as "the watchdog bit"
  std::string location;          // a function, with its file and line if they are known
  std::vector<Access> accesses;  // the last ones, oldest first
};

// What runs a chip's firmware, which boots when the simulation starts.
class Cpu : public sc_core::sc_module,
            public sim::InterruptInput,
            protected tlm::tlm_bw_transport_if<> {
 public:
  tlm::tlm_initiator_socket<> bus{"bus"};

  // A power cycle.
  virtual void reset() = 0;
  virtual std::uint64_t instructions() const { return 0; }

  void set_observer(Observer& observer) { observer_ = &observer; }
  // Without one, a crash throws std::runtime_error.
  void set_crash_handler(std::function<void(const Crash&)> handler) {
    crash_handler_ = std::move(handler);
  }

 protected:
  Cpu(const sc_core::sc_module_name& name, sim::Calendar& calendar);

  // At the core's own time, which runs ahead of the calendar's. False if nothing answers.
  [[nodiscard]] bool access(tlm::tlm_command command, std::uint32_t address, wire::Bytes data,
                            Picoseconds time);
  // The core must then run no further.
  void crash(Picoseconds time, std::string cause, std::string location);

  sim::Calendar& calendar_;
  Observer* observer_ = nullptr;

 private:
  tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& /*access*/,
                                     tlm::tlm_phase& /*phase*/, sc_core::sc_time& /*delay*/) final {
    return tlm::TLM_COMPLETED;
  }
  void invalidate_direct_mem_ptr(sc_dt::uint64 /*start*/, sc_dt::uint64 /*end*/) final {}

  std::array<Access, 8> history_;  // a ring
  std::uint64_t accesses_ = 0;
  std::function<void(const Crash&)> crash_handler_;
};

}  // namespace verbena::cpu
