#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

struct Elf;

namespace verbena::cpu {

// How often the lines and functions of one source file have run.
struct FileCoverage {
  struct Function {
    int line = 0;
    std::uint64_t calls = 0;
  };

  std::map<int, std::uint64_t> lines;
  std::map<std::string, Function> functions;  // by symbol
};

// By the file's path in the debug information.
using LineCoverage = std::map<std::string, FileCoverage>;

// How often the code at `address`, in the function that starts at `function`, has run.
using ExecutionCount = std::function<std::uint64_t(std::uint64_t function, std::uint64_t address)>;

// Covers the functions for which `is_counted` is true of their start. It is empty if the image has
// no line table.
LineCoverage line_coverage(Elf* image, const std::function<bool(std::uint64_t)>& is_counted,
                           const ExecutionCount& count_at);

}  // namespace verbena::cpu
