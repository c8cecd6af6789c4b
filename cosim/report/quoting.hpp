#pragma once

#include <string>
#include <string_view>

// Users' text, made safe for a file of another format.
namespace verbena::report {

std::string json_string(std::string_view text);
// One field, which a spreadsheet will not take for a formula.
std::string csv_text(std::string_view text);

}  // namespace verbena::report
