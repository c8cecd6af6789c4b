#pragma once

#include <initializer_list>

#include "verbena/rtl_models/blocks/crc32c/crc32c_pins.hpp"
#include "verbena/rtl_models/blocks/credit_control/credit_control_pins.hpp"
#include "verbena/rtl_models/blocks/mft/mft_pins.hpp"
#include "verbena/rtl_models/blocks/tcb_memory/tcb_memory_pins.hpp"
#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter_pins.hpp"
#include "verbena/rtl_models/rtl/contract.hpp"

namespace verbena::blocks {

inline constexpr std::initializer_list<const rtl::Contract*> kContracts{
    &kCreditControlContract, &kVlArbiterContract, &kMftContract,
    &kTcbMemoryContract,     &kCrc32cContract,
};

inline const rtl::Contract& contract_of(std::string_view block) {
  for (const rtl::Contract* contract : kContracts) {
    if (contract->name == block) {
      return *contract;
    }
  }
  throw std::invalid_argument("there is no such block");
}

}  // namespace verbena::blocks
