#include "verbena/cosim/formats/opensm_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "verbena/host/qos/conf_option.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::formats {
namespace {

// OpenSM separates engines by commas or blanks.
std::string engine_list(std::string_view value) {
  std::vector<std::string_view> engines;
  for (const std::string_view item : text::split(value, ',')) {
    for (text::Scanner words(item); !words.at_end();) {
      engines.push_back(words.word());
    }
  }
  return fmt::format("{}", fmt::join(engines, ","));
}

// A cabled adapter port, or a switch's port 0.
std::optional<PortRef> port_with_guid(const Topology& topology, Guid guid) {
  for (const PortRef end : topology.links()) {
    for (const PortRef port : {end, *topology[end].peer}) {
      if (topology[port].guid == guid) {
        return topology[port.node].is_switch() ? PortRef{port.node, kManagementPort} : port;
      }
    }
  }
  return std::nullopt;
}

void read_guid(const qos::ConfOption& option, Scenario& scenario) {
  const auto guid = text::parse_c_number(option.value);
  if (!guid) {
    option.fail("must be a port's GUID, not " + text::quote(option.value));
  }
  if (*guid == 0) {
    return;
  }
  ManagerSettings& manager = scenario.manager;
  const auto port = port_with_guid(scenario.topology, Guid{*guid});
  if (!port) {
    warn(scenario.warnings, option.origin,
         fmt::format("guid is ignored: no cabled port of this fabric has {:#018x}", *guid));
  } else if (manager.host.value_or(port->node) != port->node) {
    warn(scenario.warnings, option.origin, "guid is ignored: sm.host names another host");
  } else {
    manager.host = port->node;
    manager.port = port->port;
  }
}

// `opensm -c` writes the default paths into every configuration. In a copy of a site's file they
// mean the site's files, so this machine's files of the same names must not stand in for them.
bool names_this_machines_default(const qos::ConfOption& option) {
  namespace fs = std::filesystem;
  const fs::path folder = fs::path(option.value).parent_path();
  const fs::path config_folder =
      fs::absolute(option.origin.source).lexically_normal().parent_path();
  return (folder == "/etc/opensm" || folder == "/etc/rdma") && folder != config_folder;
}

}  // namespace

std::string read_routing_engines(const TextFile& config) {
  std::string engines;
  for (const TextFile::Line& line : config.lines()) {
    if (const auto option = qos::ConfOption::parse(line.text, {}); option.key == "routing_engine") {
      engines = option.value == "(null)" ? "" : engine_list(option.value);
    }
  }
  return engines;
}

void read_opensm_launch_options(const TextFile& config, Scenario& scenario) {
  ManagerSettings& manager = scenario.manager;
  manager.config_text = config.content();
  std::map<std::string_view, qos::ConfOption> options;  // OpenSM keeps the last line of each
  for (const TextFile::Line& line : config.lines()) {
    const auto option = qos::ConfOption::parse(line.text, config.origin(line));
    options.insert_or_assign(option.key, option);
  }
  for (const auto& [key, option] : options) {
    if (option.value == "(null)") {
      continue;
    }
    if (key == "guid") {
      read_guid(option, scenario);
    } else if (std::ranges::count(kOpenSmFileOptions, key) == 0) {
      continue;
    } else if (!names_this_machines_default(option)) {
      manager.file_options.emplace(key);
    } else if (std::error_code error; std::filesystem::exists(option.value, error)) {
      warn(scenario.warnings, option.origin,
           fmt::format("{} is ignored, as {} belongs to this machine's own OpenSM; to use the "
                       "file, name a copy of it",
                       key, option.value));
    }
  }
}

}  // namespace verbena::formats
