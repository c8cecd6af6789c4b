#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace verbena {

// A place in the user's input: a file, or an argument such as "--set run.seed=x".
struct Origin {
  std::string source;
  std::size_t line = 0;  // from 1; 0 for the source as a whole

  std::string text() const { return line == 0 ? source : source + ':' + std::to_string(line); }
};

// Bad input. Programs print it and exit with status 2.
class InputError : public std::runtime_error {
 public:
  InputError(const Origin& origin, const std::string& cause)
      : std::runtime_error(origin.text() + ": " + cause) {}
};

}  // namespace verbena
