#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "verbena/firmware/wire/units.hpp"
#include "verbena/rtl_models/rtl/library.hpp"

namespace verbena::rtl {

class Core;
class Wave;

// What a core is part of.
class Supervisor {
 public:
  // The run should end. The core goes on working meanwhile.
  virtual void block_failed(const Core& core, const std::string& what) = 0;
  virtual Picoseconds now() const = 0;

 protected:
  ~Supervisor() = default;
};

// One instance of a block, at its pins. It is made on first use, and has a clock of its own that
// runs only when told. A cycle is: set() inputs, settle(), get() outputs and, unless the cycle
// changes nothing, tick(). Inputs keep their values.
class Core {
 public:
  Core(const Library& library, std::string name, Supervisor& supervisor, bool lockstep);
  ~Core();
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  // Before the next use: all inputs go to 0, `set_straps` is called, and rst_ni is low for a cycle.
  void power_on(std::function<void()> set_straps = {});

  void set(PinId pin, std::uint64_t value) {
    void* place = address(pin);
    value &= ~std::uint64_t{0} >> (64 - pin.width);
    if (pin.width <= 8) {
      *static_cast<std::uint8_t*>(place) = static_cast<std::uint8_t>(value);
    } else if (pin.width <= 16) {
      *static_cast<std::uint16_t*>(place) = static_cast<std::uint16_t>(value);
    } else if (pin.width <= 32) {
      *static_cast<std::uint32_t*>(place) = static_cast<std::uint32_t>(value);
    } else {
      *static_cast<std::uint64_t*>(place) = value;
    }
  }

  std::uint64_t get(PinId pin) {
    const void* place = address(pin);
    return pin.width <= 8    ? *static_cast<const std::uint8_t*>(place)
           : pin.width <= 16 ? *static_cast<const std::uint16_t*>(place)
           : pin.width <= 32 ? *static_cast<const std::uint32_t*>(place)
                             : *static_cast<const std::uint64_t*>(place);
  }

  // For a pin of more than 64 bits, least significant word first.
  std::span<std::uint32_t> words(PinId pin) {
    return {static_cast<std::uint32_t*>(address(pin)), (pin.width + 31) / 32};
  }

  // Least significant first.
  std::span<std::uint8_t> bytes(PinId pin) {
    return {static_cast<std::uint8_t*>(address(pin)), (pin.width + 7) / 8};
  }
  // False for an optional pin that the module lacks.
  bool has(PinId pin) { return address(pin) != &absent_pins_[pin.index]; }

  void settle();
  void tick();

  // False if some of its state lies on the heap. The next two cannot see that part.
  bool has_plain_state() { return !state().empty(); }
  // Whether `cycle`, which clocks the core, changes that state. If not, no further cycle with the
  // same inputs will, and so its clock can stop.
  bool is_changed_by(const std::function<void()>& cycle);
  // Runs `cycles`, and then puts the core back as it was. No wave shows them.
  void try_out(const std::function<void()>& cycles);

  // The RTL has broken its contract, as by granting what was not asked for. The adapter must still
  // give an answer that is safe. In lockstep the next compare() reports it.
  void breach(const std::string& what);

  // For lockstep. `describe` gives the call, as "grant(ready=0x5)", and `show` an answer; neither
  // is called while all is well. Returns the model's answer.
  template <class Answer, class Describe, class Show>
  Answer compare(const Answer& model, const Answer& rtl, Describe describe, Show show) {
    if (!(model == rtl) || !breach_.empty()) [[unlikely]] {
      report_difference(describe(), show(model), show(rtl));
    }
    return model;
  }

  // Ends the run, for a reason that is a clause.
  void fail(const std::string& what) { supervisor_.block_failed(*this, what); }

  Picoseconds now() const { return supervisor_.now(); }
  // Our own blocks do nothing between operations, and so are spared their idle cycles.
  void skip_idle_cycles() { needs_idle_cycles_ = false; }
  bool needs_idle_cycles() const { return needs_idle_cycles_; }

  bool in_lockstep() const { return lockstep_; }
  const Contract& contract() const { return library_.contract; }
  const std::string& name() const { return name_; }
  std::uint64_t cycles() const { return cycles_; }

  // Before the wave opens.
  void trace_to(Wave& wave);
  // As of the last settle(), such as "vl_i=0x2 blocks_i=0x21".
  std::string pin_values(bool outputs) const;
  // In lockstep: the pins in the last cycles, as FST.
  void save_history(const std::filesystem::path& file) const;

 private:
  static constexpr std::uint64_t kHistoryCycles = 128;

  using AbsentPin = std::array<std::uint64_t, 2>;  // no optional pin is wider

  void* address(PinId pin) {
    if (!ready_) [[unlikely]] {
      start();
    }
    return pins_[pin.index];
  }
  std::span<std::uint8_t> state();
  void instantiate();
  void start();
  void evaluate(bool clock);
  void remember();
  void report_difference(const std::string& call, const std::string& model, const std::string& rtl);

  const Library& library_;
  void* instance_ = nullptr;
  std::vector<void*> pins_;
  std::vector<AbsentPin> absent_pins_;
  std::vector<std::uint8_t> state_before_;
  std::uint8_t* clock_ = nullptr;
  Wave* wave_ = nullptr;
  std::uint64_t cycles_ = 0;
  bool ready_ = false;
  bool needs_idle_cycles_ = true;
  bool lockstep_;
  std::string breach_;
  std::vector<std::uint8_t>
      history_;  // a ring of rows: the pins, then rst_ni and whether it ticked
  std::size_t row_bytes_ = 0;
  std::function<void()> set_straps_;
  std::string name_;
  Supervisor& supervisor_;
};

}  // namespace verbena::rtl
