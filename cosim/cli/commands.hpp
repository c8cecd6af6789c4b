#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// The subcommands. Each throws InputError on bad input.
namespace verbena::cli {

enum class ExitStatus : std::uint8_t { kSuccess, kFailure, kBadInput };

struct InputArguments {
  std::string input;
  std::vector<std::string> overrides;
};

struct RunArguments : InputArguments {
  std::optional<std::string> out;
  std::vector<std::string> captures;
};

struct TopoArguments : InputArguments {
  bool json = false;
  std::optional<std::string> write;
};

ExitStatus run(const RunArguments& arguments);
ExitStatus topo(const TopoArguments& arguments);

}  // namespace verbena::cli
