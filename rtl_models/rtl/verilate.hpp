#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "verbena/rtl_models/rtl/contract.hpp"
#include "verbena/rtl_models/rtl/project.hpp"

namespace verbena::rtl {

struct Recipe {
  const Contract& contract;
  Project project;
  bool coverage = false;
  bool traces = true;     // it can write waves, which doubles the time of its build
  bool is_probe = false;  // the contract's outputs are inputs too
};

// The project of one file, or of one file list.
Project project_of(const std::filesystem::path& source);

// Makes the file that Library loads. Returns the files that it was made from. Throws SourceError.
std::vector<std::filesystem::path> verilate(const Recipe& recipe,
                                            const std::filesystem::path& library);

// Where what was built for the user is kept.
std::filesystem::path cache_folder();
// The same as verilate(), through the user's cache. It calls `building` first if the library is not
// there.
std::filesystem::path cached_library(const Recipe& recipe, const std::function<void()>& building);
// The files that Verilator reads for it, includes too. It builds the library if need be.
std::vector<std::filesystem::path> source_files(const Recipe& recipe);
// A library of an empty module that takes all of the contract's pins as inputs. Verilator traces
// only its own models, so recorded values of pins become a waveform by way of this one.
std::filesystem::path probe_library(const Contract& contract);

}  // namespace verbena::rtl
