#include "verbena/cosim/testing/firmware_test.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

namespace verbena::testing {
namespace {

struct Case {
  std::string name;
  void (*body)();
};

std::vector<Case>& known_cases() {
  static std::vector<Case> cases;
  return cases;
}

bool passes(const Case& test) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    try {
      test.body();
    } catch (const std::exception& error) {
      fmt::print("{}\n", error.what());
      std::exit(1);
    }
    std::exit(0);
  }
  int status = 0;
  const bool has_run = child > 0 && waitpid(child, &status, 0) == child;
  if (has_run && WIFSIGNALED(status)) {
    fmt::print("{}\n", strsignal(WTERMSIG(status)));
  }
  return has_run && status == 0;
}

int run_cases(const std::vector<std::string>& names) {
  std::vector<Case> chosen = names.empty() ? known_cases() : std::vector<Case>();
  for (const std::string& name : names) {
    const auto found = std::ranges::find(known_cases(), name, &Case::name);
    if (found == known_cases().end()) {
      fmt::print(stderr, "no case is named {}\n", name);
      return 2;
    }
    chosen.push_back(*found);
  }
  std::size_t passed = 0;
  for (const Case& test : chosen) {
    const bool has_passed = passes(test);
    passed += has_passed ? 1 : 0;
    fmt::print("{} {}\n", has_passed ? "passed" : "FAILED", test.name);
  }
  fmt::print("{} of {} passed\n", passed, chosen.size());
  return passed == chosen.size() && passed > 0 ? 0 : 1;
}

}  // namespace

bool add_case(const char* name, void (*body)()) {
  known_cases().push_back({name, body});
  return true;
}

void fail(const char* file, int line, const std::string& statement) {
  throw std::runtime_error(fmt::format("{}:{}: does not hold: {}", file, line, statement));
}

}  // namespace verbena::testing

// The SystemC library refers to this name. Calling it directly spares the library's banner.
extern "C" int sc_main(int argc, char** argv) {
  if (argc < 2 || argv[1][0] == '-') {
    fmt::print(stderr, "usage: {} IMAGE [CASE...]\n", argv[0]);
    return 2;
  }
  verbena::testing::image_under_test() = argv[1];
  return verbena::testing::run_cases({argv + 2, argv + argc});
}

int main(int argc, char** argv) {
  return sc_main(argc, argv);
}
