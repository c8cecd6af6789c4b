// libFuzzer's entry points. It passes over --parser=NAME, as it does any flag with two dashes.

#include <fmt/core.h>

#include <cstdlib>
#include <map>

#include "fuzz.hpp"

namespace verbena::fuzz {
namespace {

using Target = void (*)(std::string_view);
Target chosen_target = nullptr;

void choose_target(std::span<char*> arguments) {
  const std::map<std::string_view, Target> targets{{"topology", topology},
                                                   {"routes", routes},
                                                   {"name_map", name_map},
                                                   {"qos", qos},
                                                   {"mad", mad},
                                                   {"infiniband", infiniband},
                                                   {"iwarp", iwarp},
                                                   {"tcp", tcp},
                                                   {"cpl", cpl},
                                                   {"bridge", bridge},
                                                   {"recording", recording},
                                                   {"gdb", gdb},
                                                   {"host", host},
                                                   {"goal", goal},
                                                   {"matrix", matrix}};
  std::string names;
  for (const auto& [name, target] : targets) {
    names += fmt::format(" {}", name);
    for (const char* argument : arguments) {
      chosen_target = argument == fmt::format("--parser={}", name) ? target : chosen_target;
    }
  }
  if (chosen_target == nullptr) {
    fmt::print(stderr, "Give --parser=NAME, with one of:{}\n", names);
    std::exit(2);
  }
}

}  // namespace

void require(bool holds, std::string_view what) {
  if (!holds) {
    fmt::print(stderr, "Does not hold: {}\n", what);
    std::abort();
  }
}

std::vector<std::string_view> pieces_of(std::string_view input) {
  constexpr std::string_view kBetween = "====";
  constexpr std::size_t kMostPieces = 64;
  std::vector<std::string_view> pieces;
  while (!input.empty() && pieces.size() < kMostPieces) {
    const std::string_view piece = input.substr(0, input.find(kBetween));
    if (!piece.empty()) {
      pieces.push_back(piece);
    }
    input.remove_prefix(std::min(input.size(), piece.size() + kBetween.size()));
  }
  return pieces;
}

std::uint8_t take_byte(std::string_view& piece) {
  const std::uint8_t byte = piece.empty() ? 0 : piece.front();
  piece.remove_prefix(piece.empty() ? 0 : 1);
  return byte;
}

}  // namespace verbena::fuzz

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int LLVMFuzzerInitialize(int* argc, char*** argv) {
  verbena::fuzz::choose_target({*argv, static_cast<std::size_t>(*argc)});
  return 0;
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  verbena::fuzz::chosen_target({data, size});
  return 0;
}

// The firmware's guard replaces the callback by which libFuzzer keeps an input, but not its
// handler of SIGABRT.
const char* __asan_default_options() {
  return "abort_on_error=1";
}
const char* __ubsan_default_options() {
  return "abort_on_error=1:print_stacktrace=1";
}

// The SystemC library refers to it.
int sc_main(int /*argc*/, char** /*argv*/) {
  return 1;
}
}
// NOLINTEND(readability-identifier-naming)
