#pragma once

#include "verbena/host/text/text_file.hpp"

namespace verbena {

// For a tool's output that was saved from a terminal: removes colours, window titles and other
// escape sequences, and applies backspaces. Lines keep their numbers.
TextFile without_terminal_codes(const TextFile& log);

}  // namespace verbena
