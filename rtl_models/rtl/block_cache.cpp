// A user's block is built again only when a file that it was made from has changed.

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "verbena/rtl_models/rtl/library.hpp"
#include "verbena/rtl_models/rtl/verilate.hpp"

namespace verbena::rtl {
namespace {

namespace fs = std::filesystem;

std::string content_of(const fs::path& file) {
  std::ostringstream content;
  content << std::ifstream(file).rdbuf();
  return std::move(content).str();
}

std::string digest(const std::string& text) {
  return fmt::format("{:016x}", std::hash<std::string>()(text));
}

// `inputs` has a path on each line.
fs::path library_for(const fs::path& folder, const std::string& inputs) {
  std::string all;
  std::istringstream lines(inputs);
  for (std::string path; std::getline(lines, path);) {
    all += digest(content_of(path));
  }
  return folder / (digest(all) + ".so");
}

fs::path folder_for(const Recipe& recipe) {
  std::string identity =
      fmt::format("{} {} {} {} {} {}", fmt::join(recipe.project.arguments(), "\n"),
                  recipe.project.top, recipe.coverage, recipe.traces,
                  digest(content_of(verilator_runtime())), installed_rtl_folder().string());
  for (const Pin& pin : recipe.contract.pins) {
    identity += fmt::format(" {}:{}", pin.name, pin.width);
  }
  return cache_folder() / fmt::format("{}-{}", recipe.contract.name, digest(identity));
}

}  // namespace

fs::path cache_folder() {
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache != nullptr && *cache != '\0') {
    return fs::path(cache) / "verbena";
  }
  if (const char* home = std::getenv("HOME"); home != nullptr && *home != '\0') {
    return fs::path(home) / ".cache/verbena";
  }
  throw SourceError("there is no folder to build it in; set HOME or XDG_CACHE_HOME");
}

fs::path cached_library(const Recipe& recipe, const std::function<void()>& building) {
  const fs::path folder = folder_for(recipe);
  if (fs::path known = library_for(folder, content_of(folder / "inputs")); fs::exists(known)) {
    return known;
  }

  building();
  const fs::path draft = folder / fmt::format("draft-{}", getpid());
  const auto began = fs::file_time_type::clock::now();
  std::string inputs;
  bool edited_meanwhile = false;
  for (const fs::path& input : verilate(recipe, draft)) {
    inputs += input.string() + '\n';
    const auto written = fs::last_write_time(input);
    edited_meanwhile |= written > began && written <= fs::file_time_type::clock::now();
  }
  fs::path library = edited_meanwhile ? folder / "stale.so" : library_for(folder, inputs);
  fs::rename(draft, library);
  std::ofstream(draft) << inputs;
  fs::rename(draft, folder / "inputs");
  return library;
}

std::vector<fs::path> source_files(const Recipe& recipe) {
  cached_library(recipe, [] {});
  std::vector<fs::path> files;
  std::ifstream lines(folder_for(recipe) / "inputs");
  for (std::string path; std::getline(lines, path);) {
    files.emplace_back(path);
  }
  return files;
}

fs::path probe_library(const Contract& contract) {
  std::string text = fmt::format("module {} (input clk_i, input rst_ni", contract.name);
  for (const Pin& pin : contract.pins) {
    text += fmt::format(", input {} {}", pin.width > 1 ? fmt::format("[{}:0]", pin.width - 1) : "",
                        pin.name);
  }
  text += ");\nendmodule\n";
  const fs::path source = cache_folder() / fmt::format("{}-probe.sv", contract.name);
  if (content_of(source) != text) {
    fs::create_directories(cache_folder());
    const fs::path draft = fmt::format("{}.{}", source.string(), getpid());
    std::ofstream(draft) << text;
    fs::rename(draft, source);
  }
  return cached_library({.contract = contract, .project = project_of(source), .is_probe = true},
                        [] {});
}

}  // namespace verbena::rtl
