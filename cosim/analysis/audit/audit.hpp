#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "verbena/cosim/analysis/audit/permutations.hpp"
#include "verbena/cosim/report/results.hpp"

namespace verbena::audit {

// What can be said of a fabric without traffic.
struct Audit {
  // Throws InputError if the subnet manager could not bring the fabric up.
  explicit Audit(const formats::Scenario& scenario);

  std::string summary(const formats::Scenario& scenario) const;
  void write_json(const formats::Scenario& scenario, std::ostream& out) const;

  std::string routing;
  std::vector<std::string> warnings;
  std::vector<report::Finding> findings;  // those that lose packets first
  std::optional<PermutationRates> permutations;
};

}  // namespace verbena::audit
