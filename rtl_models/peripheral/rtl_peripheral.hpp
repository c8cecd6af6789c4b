#pragma once

#include <array>
#include <deque>
#include <functional>

#include "verbena/firmware/regs/register.hpp"
#include "verbena/rtl_models/chip/peripheral.hpp"
#include "verbena/rtl_models/rtl/apb_master.hpp"
#include "verbena/rtl_models/sim/calendar.hpp"

namespace verbena::chip {

inline constexpr auto kPeripheralPins = std::to_array<rtl::Pin>({
    {"psel_i", 1},
    {"penable_i", 1},
    {"pwrite_i", 1},
    {"paddr_i", 16},
    {"pwdata_i", 32},
    {"pstrb_i", 4, true},
    {"pprot_i", 3, true},
    {"prdata_o", 32},
    {"pready_o", 1},
    {"pslverr_o", 1, true},
    {"irq_o", 1, true},
    {"event_valid_i", 1, true},
    {"event_kind_i", 3, true},
    {"event_port_i", 8, true},
    {"event_reason_i", 4, true},
    {"event_lrh_i", 64, true},
    {"event_bth_i", 96, true},
});

// A peripheral in RTL, behind APB4. Its clock runs from each access or event for as long as the
// cycles change it, so it behaves as if the clock never stopped.
class RtlPeripheral final : public Peripheral {
 public:
  // Whether the register description permits an access.
  using Check = std::function<bool(bool write, std::uint32_t address, wire::ConstBytes data)>;

  RtlPeripheral(sim::Calendar& calendar, rtl::Core& core, regs::Window window, Check allows,
                std::function<void()> interrupt_changed);

  std::optional<Picoseconds> access(bool write, std::uint32_t address, wire::Bytes data,
                                    Picoseconds time) override;
  bool peek(std::uint32_t address, wire::Bytes data) override;
  void watch(const PortEvent& event) override;
  bool is_interrupting() const override { return is_interrupting_; }
  void reset() override;

 private:
  struct Event {
    PortEvent::Kind kind;
    PortNumber port;
    link::DropReason reason;
    // As on the wire.
    std::array<std::uint8_t, wire::lrh::kBytes> lrh;
    std::array<std::uint8_t, wire::bth::kBytes> bth;
  };

  void start_clock();
  void clock_edge();
  void run_idle_cycle();
  void run_cycle(const std::function<void()>& sample);
  void present(const Event& event);

  sim::Calendar& calendar_;
  rtl::Core& core_;
  regs::Window window_;
  Check allows_;
  std::function<void()> interrupt_changed_;
  rtl::ApbMaster bus_;
  rtl::ApbMaster debug_bus_;
  std::deque<Event> events_;  // it takes one a cycle
  Picoseconds time_;          // of its next cycle
  bool is_changing_ = true;
  bool is_clock_running_ = false;
  bool is_interrupting_ = false;
};

}  // namespace verbena::chip
