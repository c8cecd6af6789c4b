#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "verbena/cosim/analysis/qos/checks.hpp"
#include "verbena/cosim/workload/host_kinds.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::qos_tools {
namespace {

// A warning starts with its place.
Remark remark_from(std::string_view warning) {
  const std::size_t end = warning.find(": ");
  const std::string_view place = warning.substr(0, end);
  const std::size_t colon = place.rfind(':');
  const auto line =
      colon == std::string_view::npos ? std::nullopt : text::parse_decimal(place.substr(colon + 1));
  return {Remark::Kind::kWarning,
          {std::string(line ? place.substr(0, colon) : place), line.value_or(0)},
          std::string(warning.substr(end + 2))};
}

// A warning that tells of one of `fatal` is an error.
void add_warnings(Checked& checked, const Warnings& warnings,
                  std::span<const sm::Stated<std::string>> fatal) {
  std::map<std::size_t, std::string_view> fatal_by_line;
  for (const auto& [cause, origin] : fatal) {
    fatal_by_line.emplace(origin.line, cause);
  }
  for (const std::string& warning : warnings) {
    Remark& remark = checked.remarks.emplace_back(remark_from(warning));
    const auto cause = fatal_by_line.find(remark.origin.line);
    if (cause != fatal_by_line.end() && text::contains(remark.text, cause->second)) {
      remark.kind = Remark::Kind::kError;
    }
  }
}

// A scenario that runs OpenSM has said this among its own warnings.
void check_against_opensm(Checked& checked) {
  const sm::QosPolicy& policy = checked.policy;
  for (const auto& [text, origin] : policy.refused_by_opensm) {
    checked.warn(origin, text + ", so OpenSM would drop the whole policy");
  }
  if (policy.has_scopes()) {
    checked.remarks.push_back(
        {Remark::Kind::kNote,
         policy.vlarb_scopes.empty() ? policy.sl2vl_scopes[0].origin
                                     : policy.vlarb_scopes[0].origin,
         "OpenSM reads scopes and ignores them; beside it, `verbena qos apply` programs them"});
  }
}

}  // namespace

std::vector<Remark> check(const formats::Scenario& scenario) {
  const sm::Options& options = scenario.manager.options;
  const bool has_fabric = !scenario.topology.nodes.empty();
  const sm::Subnet subnet = has_fabric ? platform::outline_subnet(scenario) : sm::Subnet{};
  std::optional<sm::SubnetPolicy> on_subnet;
  if (has_fabric) {
    on_subnet.emplace(subnet, options);
  }
  const sm::QosPolicy none;
  Checked checked{scenario, options.qos_policy ? *options.qos_policy : none,
                  on_subnet ? &*on_subnet : nullptr};
  if (on_subnet) {
    const auto& dropped = on_subnet->dropped();
    add_warnings(checked, on_subnet->warnings(),
                 {dropped ? &*dropped : nullptr, dropped ? 1U : 0U});
  }
  add_warnings(checked, scenario.warnings, checked.policy.refused_by_opensm);
  if (scenario.manager.kind != formats::Manager::kOpenSm) {
    check_against_opensm(checked);
  }
  check_rules(checked);
  check_tables(checked);

  std::vector<Remark>& remarks = checked.remarks;
  const auto place = [](const Remark& remark) {
    return std::tie(remark.origin.source, remark.origin.line, remark.text);
  };
  std::ranges::stable_sort(remarks, {}, place);
  remarks.erase(std::ranges::unique(remarks, {}, place).begin(), remarks.end());
  return remarks;
}

std::string to_string(const Remark& remark) {
  constexpr std::array kKinds{"error", "warning", "note"};
  return fmt::format("{}: {}: {}", remark.origin.text(), kKinds[raw(remark.kind)], remark.text);
}

}  // namespace verbena::qos_tools
