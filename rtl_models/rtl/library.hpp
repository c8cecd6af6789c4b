#pragma once

#include <cstdint>
#include <filesystem>

#include "verbena/rtl_models/rtl/contract.hpp"

class VerilatedContext;
class VerilatedFstC;

namespace verbena::rtl {

// One block, verilated and loaded. It stays in the process for good.
class Library {
 public:
  // Throws std::runtime_error.
  Library(const Contract& its_contract, const std::filesystem::path& file);

  const Contract& contract;
  // `pins` gets the addresses of the contract's pins, then those of clk_i and rst_ni. That of an
  // optional pin which the module lacks is null.
  void* (*create)(VerilatedContext* context, const char* name, void** pins);
  void (*evaluate)(void* instance);
  void (*trace)(void* instance, VerilatedFstC* file);
  void (*destroy)(void* instance);
  // Where all its flip-flops, memories and pins lie. The size is 0 if some of its state lies on the
  // heap, as a string or a queue does.
  std::uint8_t* (*state)(void* instance, std::size_t* size);
};

// Where the program's own blocks and the register package are.
std::filesystem::path installed_rtl_folder();
// Where our SystemVerilog is.
std::filesystem::path installed_source_folder();
std::filesystem::path verilator_runtime();

// It lasts as long as the process, and so outlives its instances.
VerilatedContext& new_context();
// Of all instances that no wave shows.
VerilatedContext& shared_context();
// For verilator_coverage, from the instances that exist.
void save_coverage(const std::filesystem::path& file);

}  // namespace verbena::rtl
