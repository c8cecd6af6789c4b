#pragma once

#include <filesystem>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace verbena::rtl {

// RTL that cannot stand for its block. The text names files and lines.
class SourceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A design's sources, as a simulator is given them.
struct Project {
  std::vector<std::filesystem::path> files;  // in the order in which they are compiled
  std::vector<std::filesystem::path> include_folders;
  std::vector<std::filesystem::path> module_folders;  // a module there has a file of its own name
  std::vector<std::string> module_extensions;
  std::map<std::string, std::string> defines;
  std::map<std::string, std::string> parameters;  // of the top module
  std::string unroll_count;                       // empty for Verilator's default
  std::string top;                                // empty for the contract's name
  std::vector<std::filesystem::path> lists;       // the file lists that it was read from

  // Adds a file of RTL, or all that a file list names if `source` ends in .f. Throws SourceError.
  void add(const std::filesystem::path& source);
  // As Verilator takes them, without the top module.
  std::vector<std::string> arguments() const;
};

}  // namespace verbena::rtl
