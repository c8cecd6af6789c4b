#include "verbena/rtl_models/rtl/core.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "verbena/rtl_models/rtl/wave.hpp"

namespace verbena::rtl {

Core::Core(const Library& library, std::string name, Supervisor& supervisor, bool lockstep)
    : library_(library), lockstep_(lockstep), name_(std::move(name)), supervisor_(supervisor) {}

Core::~Core() {
  if (instance_ != nullptr) {
    library_.destroy(instance_);
  }
}

void Core::power_on(std::function<void()> set_straps) {
  set_straps_ = std::move(set_straps);
  ready_ = false;
}

void Core::instantiate() {
  if (instance_ == nullptr) {
    pins_.resize(contract().pins.size() + 2);
    instance_ = wave_ != nullptr ? wave_->create(library_, name_.c_str(), pins_.data())
                                 : library_.create(&shared_context(), name_.c_str(), pins_.data());
    absent_pins_.resize(pins_.size());
    for (std::size_t index = 0; index < pins_.size(); ++index) {
      pins_[index] = pins_[index] != nullptr ? pins_[index] : &absent_pins_[index];
    }
    clock_ = static_cast<std::uint8_t*>(pins_[pins_.size() - 2]);
  }
}

void Core::start() {
  instantiate();
  ready_ = true;
  for (std::size_t index = 0; const Pin& pin : contract().pins) {
    if (!pin.is_output()) {
      std::memset(pins_[index], 0, pin.bytes());
    }
    ++index;
  }
  if (set_straps_) {
    set_straps_();
  }
  auto& reset_n = *static_cast<std::uint8_t*>(pins_.back());
  reset_n = 0;
  settle();
  tick();
  reset_n = 1;
}

void Core::trace_to(Wave& wave) {
  wave_ = &wave;
  instantiate();
}

void Core::settle() {
  if (!ready_) [[unlikely]] {
    start();
  }
  evaluate(false);
  ++cycles_;
  if (lockstep_) {
    remember();
  }
}

void Core::tick() {
  evaluate(true);
  if (lockstep_) {
    history_[(cycles_ - 1) % kHistoryCycles * row_bytes_ + row_bytes_ - 1] = 1;
  }
}

std::span<std::uint8_t> Core::state() {
  instantiate();
  std::size_t size = 0;
  std::uint8_t* const first = library_.state(instance_, &size);
  return {first, size};
}

bool Core::is_changed_by(const std::function<void()>& cycle) {
  const std::span<const std::uint8_t> now = state();
  state_before_.assign(now.begin(), now.end());
  cycle();
  return now.empty() || !std::ranges::equal(now, state_before_);
}

void Core::try_out(const std::function<void()>& cycles) {
  if (!ready_) {
    start();
  }
  const std::span<std::uint8_t> now = state();
  const std::vector<std::uint8_t> before(now.begin(), now.end());
  const std::uint64_t cycles_before = cycles_;
  Wave* const wave = std::exchange(wave_, nullptr);
  cycles();
  wave_ = wave;
  cycles_ = cycles_before;
  std::ranges::copy(before, now.begin());
}

inline void Core::evaluate(bool clock) {
  *clock_ = clock ? 1 : 0;
  try {
    library_.evaluate(instance_);
  } catch (const std::runtime_error& halt) {
    supervisor_.block_failed(*this, fmt::format("the RTL stopped on {}", halt.what()));
  }
  if (wave_ != nullptr) [[unlikely]] {
    wave_->sample();
  }
}

void Core::breach(const std::string& what) {
  if (lockstep_) {
    breach_ = what;
  } else {
    supervisor_.block_failed(*this, "the RTL broke its contract: " + what);
  }
}

void Core::report_difference(const std::string& call, const std::string& model,
                             const std::string& rtl) {
  const std::string breach = std::exchange(breach_, {});
  supervisor_.block_failed(
      *this, fmt::format("for {} the model answers {} and the RTL {}{}", call, model, rtl,
                         breach.empty() ? "" : " (" + breach + ")"));
}

}  // namespace verbena::rtl
