#pragma once

#include <string>
#include <vector>

#include "verbena/host/text/input_error.hpp"

namespace verbena {

// What is odd about input that can still be used. Each starts with its file and line.
using Warnings = std::vector<std::string>;

inline void warn(Warnings& warnings, const Origin& origin, const std::string& text) {
  warnings.push_back(origin.text() + ": " + text);
}

}  // namespace verbena
