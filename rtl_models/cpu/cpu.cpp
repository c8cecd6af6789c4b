#include "verbena/rtl_models/cpu/cpu.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "verbena/rtl_models/sim/kernel_time.hpp"

namespace verbena::cpu {

Cpu::Cpu(const sc_core::sc_module_name& name, sim::Calendar& calendar)
    : sc_module(name), calendar_(calendar) {
  bus.bind(*this);
}

bool Cpu::access(tlm::tlm_command command, std::uint32_t address, wire::Bytes data,
                 Picoseconds time) {
  // Accesses never nest, and a payload that all cores of a thread use stays in the cache.
  thread_local tlm::tlm_generic_payload payload;
  payload.set_command(command);
  payload.set_address(address);
  payload.set_data_ptr(data.data());
  payload.set_data_length(static_cast<unsigned>(data.size()));
  payload.set_streaming_width(static_cast<unsigned>(data.size()));
  payload.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
  const sc_core::sc_time start = sim::delay_until(time);
  sc_core::sc_time delay = start;
  bus->b_transport(payload, delay);
  if (delay != start) [[unlikely]] {
    wait_for_bus(sim::time_after(delay) - sim::time_after(start));
  }

  Access& done = history_[accesses_++ % history_.size()];
  // By member, as a whole Access would go through the stack and stall on its way back.
  done.time = time;
  done.address = address;
  done.word = 0;
  done.bytes = static_cast<std::uint16_t>(data.size());
  done.write = payload.is_write();
  done.answered = payload.is_response_ok();
  if (data.size() >= sizeof(done.word)) {
    std::memcpy(&done.word, data.data(), sizeof(done.word));
  }
  notify(&Observer::accessed, done);
  return done.answered;
}

void Cpu::end(Ending ending) {
  if (!ending_handler_) {
    throw std::runtime_error(std::string(name()) + ": " + ending.cause + " in " + ending.location);
  }
  for (std::uint64_t n = accesses_ - std::min(accesses_, history_.size()); n < accesses_; ++n) {
    ending.accesses.push_back(history_[n % history_.size()]);
  }
  ending_handler_(ending);
}

}  // namespace verbena::cpu
