#pragma once

#include <functional>
#include <map>
#include <vector>

#include "verbena/firmware/wire/port_counter.hpp"
#include "verbena/host/driver/device_state.hpp"

namespace verbena::driver {

// The end ports' counters. As in Linux, the driver asks the performance agent each time.
class PortCounters {
 public:
  PortCounters(Device& device, const DeviceState& state) : device_(device), state_(state) {}

  // Calls `then` once the values are no older than this call. The state must be known.
  void refresh(std::function<void()> then);
  std::uint64_t value(PortNumber port, PortCounter counter) const;

  void answer_arrived(PortNumber port, const wire::Mad& answer);
  // The questions that were under way are lost, so it asks again.
  void chip_was_reset() { ask(); }

 private:
  void ask();

  Device& device_;
  const DeviceState& state_;
  std::map<std::pair<PortNumber, PortCounter>, std::uint64_t> values_;
  std::vector<std::function<void()>> waiting_;
  std::uint64_t round_ = 0;  // of questions; the answers to earlier ones are ignored
  unsigned unanswered_ = 0;
};

}  // namespace verbena::driver
