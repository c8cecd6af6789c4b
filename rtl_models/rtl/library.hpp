#pragma once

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
  // `pins` gets the addresses of the contract's pins, then those of clk_i and rst_ni.
  void* (*create)(VerilatedContext* context, const char* name, void** pins);
  void (*evaluate)(void* instance);
  void (*trace)(void* instance, VerilatedFstC* file);
  void (*destroy)(void* instance);
};

// Where the program's own blocks and the register package are.
std::filesystem::path installed_rtl_folder();
std::filesystem::path verilator_runtime();

// It lasts as long as the process, and so outlives its instances.
VerilatedContext& new_context();
// Of all instances that no wave shows.
VerilatedContext& shared_context();
// For verilator_coverage, from the instances that exist.
void save_coverage(const std::filesystem::path& file);

}  // namespace verbena::rtl
