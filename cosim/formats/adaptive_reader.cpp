#include "verbena/cosim/formats/adaptive_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>

#include "verbena/host/qos/conf_option.hpp"
#include "verbena/host/text/text.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::formats {
namespace {

AdaptiveMode adaptive_mode_of(const Setting& setting) {
  return setting.choice<AdaptiveMode>({{"off", AdaptiveMode::kOff},
                                       {"free", AdaptiveMode::kFree},
                                       {"bounded", AdaptiveMode::kBounded}});
}

void read_thresholds(const Setting& setting, sm::AdaptiveOptions& options) {
  std::vector<std::uint16_t> credits;
  for (const Setting& item : setting.items()) {
    credits.push_back(static_cast<std::uint16_t>(item.integer(1, UINT16_MAX)));
  }
  if (credits.size() != 3 || !std::ranges::is_sorted(credits)) {
    setting.fail("must be three rising numbers of credits, such as [20, 40, 80]");
  }
  options.unloaded = credits[0];
  options.loaded = credits[1];
  options.overloaded = credits[2];
}

// A host's packets can queue only as far as its input buffer reaches. With half of that as the
// bias, the other half stays free for those that take a detour.
std::uint16_t default_detour_bias(const Scenario& scenario) {
  std::uint32_t credits = UINT16_MAX;
  for (const Hardware& each : scenario.hardware) {
    credits = std::min(credits, raw(each.switches.buffer_per_vl) / 2);
  }
  return static_cast<std::uint16_t>(credits);
}

// OpenSM keeps the last line of each option.
std::uint64_t m_key_in(std::string_view opensm_conf) {
  std::uint64_t key = 0;
  for (const std::string_view line : text::split(opensm_conf, '\n')) {
    if (const auto option = qos::ConfOption::parse(line, {}); option.key == "m_key") {
      key = text::parse_c_number(option.value).value_or(key);
    }
  }
  return key;
}

// Nothing if the flow's packets may be reordered.
std::optional<std::string> why_routes_stay_fixed(const Flow& flow, const Scenario& scenario) {
  const auto lacks_placement = [&](NodeIndex host) {
    return !scenario.hardware_of(host).nics.out_of_order;
  };
  auto host = std::ranges::find_if(flow.from, lacks_placement);
  const bool senders_have_it = host == flow.from.end();
  if (senders_have_it) {
    host = std::ranges::find_if(flow.to, lacks_placement);
  }
  const bool all_have_it = senders_have_it && host == flow.to.end();
  const std::string_view advice = all_have_it
                                      ? "use transport = \"rc\""
                                      : "use transport = \"rc\" with nic.out_of_order = true";
  switch (flow.profile.transport) {
    case Transport::kUd:
      break;
    case Transport::kUc:
      return fmt::format("UC keeps its fixed routes, as it loses reordered messages; {}", advice);
    case Transport::kTcp:
    case Transport::kIwarp:
      return fmt::format("TCP keeps its fixed routes, as it takes reordering for loss; {}", advice);
    case Transport::kRc:
      if (!all_have_it) {
        return fmt::format(
            "RC keeps its fixed routes unless both NICs place data out of order, and that of {} "
            "(hardware {}) does not; set nic.out_of_order = true",
            scenario.topology[*host].name, scenario.hardware_of(*host).name);
      }
      break;
  }
  return std::nullopt;
}

}  // namespace

void read_adaptive(TableReader& keys, Scenario& scenario) {
  ManagerSettings& manager = scenario.manager;
  sm::AdaptiveOptions& options = manager.options.adaptive;
  const Setting* mode = keys.read("adaptive", options.mode, adaptive_mode_of);
  keys.read("adaptive_hold", options.hold, &Setting::time, "1ns", "1s");
  keys.read("load_messages", options.load_messages, &Setting::boolean);
  keys.read("load_interval", options.interval, &Setting::time, "0", "1s");
  if (const Setting* thresholds = keys.find("load_thresholds")) {
    read_thresholds(*thresholds, options);
  }
  options.detour_bias = default_detour_bias(scenario);
  if (const Setting* bias = keys.find("detour_bias")) {
    options.detour_bias = static_cast<std::uint16_t>(bias->integer(0, UINT16_MAX));
  }
  options.m_key = m_key_in(manager.config_text);
  if (options.mode != AdaptiveMode::kOff && manager.kind == Manager::kNone) {
    mode->fail("needs a subnet manager that Verbena starts: builtin or opensm");
  }
}

void warn_of_flows_on_fixed_routes(Scenario& scenario) {
  if (scenario.manager.options.adaptive.mode == AdaptiveMode::kOff) {
    return;
  }
  for (const Flow& flow : scenario.flows) {
    if (const auto cause = why_routes_stay_fixed(flow, scenario)) {
      warn(scenario.warnings, flow.origin,
           fmt::format("adaptive routing cannot help {} {}: {}", flow.carries_job ? "job" : "flow",
                       flow.name, *cause));
    }
  }
}

}  // namespace verbena::formats
