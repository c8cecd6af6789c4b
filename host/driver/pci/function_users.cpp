#include "verbena/host/driver/pci/function_users.hpp"

#include <algorithm>

namespace verbena::driver {

std::string FunctionUsers::why_busy() const {
  if (std::string cause = scenario_use_ ? scenario_use_() : ""; !cause.empty()) {
    return cause;
  }
  if (std::ranges::any_of(files_,
                          [](const std::string& name) { return name.starts_with("issm"); })) {
    return "a subnet manager runs on it";
  }
  return files_.empty() ? "" : "a program has its device file " + *files_.rbegin() + " open";
}

}  // namespace verbena::driver
