#pragma once

#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/firmware/regs/catalog_types.hpp"

namespace verbena::platform {

// A peripheral's registers, as the installed generator reads them from the user's description.
class PeripheralRegisters {
 public:
  // Runs the generator, unless the cache has its output. Throws InputError.
  explicit PeripheralRegisters(const formats::UserFile& description);
  PeripheralRegisters(const PeripheralRegisters&) = delete;
  PeripheralRegisters& operator=(const PeripheralRegisters&) = delete;

  const regs::catalog::Block& block() const { return block_; }
  const std::filesystem::path& package() const { return package_; }  // for SystemVerilog

 private:
  void read_catalog(const std::filesystem::path& file);

  // What `block_` points to.
  std::deque<std::string> names_;
  std::deque<std::vector<regs::catalog::Field>> fields_;
  std::vector<regs::catalog::Register> registers_;
  std::vector<regs::catalog::Memory> memories_;

  regs::catalog::Block block_{};
  std::filesystem::path package_;
};

}  // namespace verbena::platform
