#include "verbena/cosim/report/quoting.hpp"

#include <iomanip>
#include <nlohmann/json.hpp>
#include <sstream>

#include "verbena/host/text/text.hpp"

namespace verbena::report {

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string csv_text(std::string_view text) {
  const bool like_formula = text.find_first_of("=+-@\t\r") == 0;
  std::ostringstream field;
  field << std::quoted((like_formula ? "'" : "") + std::string(text), '"', '"');
  return field.str();
}

std::string shell_word(std::string_view word) {
  std::string quoted = "'";
  bool plain = !word.empty();
  for (const char c : word) {
    plain = plain && (text::is_letter(c) || text::is_digit(c) || text::contains("/._-", {&c, 1}));
    quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  }
  return plain ? std::string(word) : quoted + '\'';
}

}  // namespace verbena::report
