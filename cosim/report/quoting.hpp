#pragma once

#include <string>
#include <string_view>

// Users' text, made safe for a file of another format.
namespace verbena::report {

std::string json_string(std::string_view text);
// One field, which a spreadsheet will not take for a formula.
std::string csv_text(std::string_view text);
// One word for a POSIX shell, in quotes if it needs them.
std::string shell_word(std::string_view word);

}  // namespace verbena::report
