#include "verbena/cosim/report/quoting.hpp"

#include <iomanip>
#include <nlohmann/json.hpp>
#include <sstream>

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

}  // namespace verbena::report
