#pragma once

#include <string>
#include <vector>

namespace verbena::sweep {

// The values of a varied key as numbers in one unit, such as 512 and 2048 for "512" and "2KiB".
// Empty unless all are quantities of one kind. A link such as "4xQDR" counts as a name.
std::vector<double> axis_numbers(const std::vector<std::string>& values);

}  // namespace verbena::sweep
