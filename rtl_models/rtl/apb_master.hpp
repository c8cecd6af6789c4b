#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "verbena/firmware/wire/field.hpp"
#include "verbena/rtl_models/rtl/core.hpp"

namespace verbena::rtl {

// Drives a core's APB4 port: psel_i, penable_i, pwrite_i, paddr_i, pwdata_i, pstrb_i, prdata_o,
// pready_o and pslverr_o.
class ApbMaster {
 public:
  // Runs one cycle of the core, and calls its argument between settle() and tick().
  using Clock = std::function<void(const std::function<void()>& sample)>;

  struct Outcome {
    bool is_answered = true;  // false for PSLVERR, or if the core never got ready
    unsigned wait_states = 0;
  };

  ApbMaster(Core& core, Clock clock);

  // One transfer for each word that the bytes touch.
  Outcome read(std::uint32_t address, wire::Bytes data);
  Outcome write(std::uint32_t address, wire::ConstBytes data);

 private:
  std::uint32_t transfer(std::uint32_t address, std::uint32_t word, unsigned strobes,
                         Outcome& outcome);

  Core& core_;
  Clock clock_;
  PinId select_, enable_, write_, address_, write_data_, strobes_, read_data_, ready_, error_;
};

}  // namespace verbena::rtl
