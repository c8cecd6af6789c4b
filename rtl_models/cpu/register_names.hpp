#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "verbena/firmware/regs/catalog_types.hpp"
#include "verbena/rtl_models/cpu/observer.hpp"

namespace verbena::cpu {

// Puts the addresses on one core's bus, and what was wrong with an access to one, into words.
class RegisterNames {
 public:
  // Adds a peripheral's block to ours. What it points to must outlive this.
  void add(const regs::catalog::Block& block) { peripherals_.push_back(block); }
  std::vector<regs::catalog::Block> blocks() const;

  // Such as "port[3].pkey[1]", or the address in hex if no register is there.
  std::string name(std::uint32_t address) const;
  // Whether the register descriptions permit the access.
  bool allows(const Access& access) const { return !fault_in(access); }
  // Each is a clause that starts with "firmware".
  std::string describe_refusal(const Access& access) const;
  std::string describe_bad_index(std::uint32_t array, std::uint32_t index) const;

 private:
  std::optional<std::string> fault_in(const Access& access) const;

  std::vector<regs::catalog::Block> peripherals_;
};

}  // namespace verbena::cpu
