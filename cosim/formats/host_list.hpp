#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "verbena/host/text/input_error.hpp"

// Slurm's host lists, such as "node[01-12,20],login1".
namespace verbena::formats {

// The trimmed pieces of `text` between the commas that stand outside brackets.
std::vector<std::string_view> split_outside_brackets(std::string_view text);

// The names that a host list stands for, in its order. A bracket that holds anything but numbers
// and rising ranges of them is left as it is. Gives nothing if `list` has neither a bracket to
// expand nor a comma. Throws InputError if it stands for more than `most` names.
std::optional<std::vector<std::string>> expand_host_list(std::string_view list, std::size_t most,
                                                         const Origin& origin);

}  // namespace verbena::formats
