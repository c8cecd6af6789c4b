#pragma once

#include <filesystem>
#include <functional>
#include <stdexcept>
#include <vector>

#include "verbena/rtl_models/rtl/contract.hpp"

namespace verbena::rtl {

// RTL that cannot stand for its block. The text names files and lines.
class SourceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Recipe {
  const Contract& contract;
  std::filesystem::path source;  // other modules and includes are looked for beside it
  bool coverage = false;
  bool is_probe = false;  // the contract's outputs are inputs too
};

// Makes the file that Library loads. Returns the files that it was made from. Throws SourceError.
std::vector<std::filesystem::path> verilate(const Recipe& recipe,
                                            const std::filesystem::path& library);

// The same through the user's cache. It calls `building` first if the library is not there.
std::filesystem::path cached_library(const Recipe& recipe, const std::function<void()>& building);
// The files that Verilator reads for it, includes too. It builds the library if need be.
std::vector<std::filesystem::path> source_files(const Recipe& recipe);
// A library of an empty module that takes all of the contract's pins as inputs. Verilator traces
// only its own models, so recorded values of pins become a waveform by way of this one.
std::filesystem::path probe_library(const Contract& contract);

}  // namespace verbena::rtl
