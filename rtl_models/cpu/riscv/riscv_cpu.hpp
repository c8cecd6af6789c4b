#pragma once

#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "verbena/firmware/wire/ids.hpp"
#include "verbena/rtl_models/cpu/cpu.hpp"
#include "verbena/rtl_models/cpu/debug_target.hpp"

namespace verbena::cpu {

// An ELF file, loaded once for all the cores that run it.
class RiscvImage;

// Throws std::invalid_argument, with the cause, if the file is no firmware for that chip.
std::shared_ptr<const RiscvImage> load_riscv_image(const std::filesystem::path& file, NodeType chip,
                                                   std::uint32_t ram_bytes);

struct FunctionCost {
  std::string name;
  std::uint64_t instructions = 0;
  Picoseconds time;  // its own, without that of the functions which it calls
};

class RiscvCpu : public Cpu, public DebugTarget {
 public:
  virtual void start_profile() = 0;
  // Of each function that has run since, the costliest first.
  virtual std::vector<FunctionCost> profile() const = 0;

 protected:
  using Cpu::Cpu;
};

std::unique_ptr<RiscvCpu> make_riscv_cpu(const sc_core::sc_module_name& name,
                                         sim::Calendar& calendar,
                                         std::shared_ptr<const RiscvImage> image,
                                         Picoseconds clock_period);

}  // namespace verbena::cpu
