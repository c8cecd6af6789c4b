#include "verbena/cosim/formats/scenario.hpp"

#include <fmt/core.h>

#include "verbena/cosim/formats/adaptive_reader.hpp"
#include "verbena/cosim/formats/cable_reader.hpp"
#include "verbena/cosim/formats/congestion_reader.hpp"
#include "verbena/cosim/formats/fault_reader.hpp"
#include "verbena/cosim/formats/firmware_reader.hpp"
#include "verbena/cosim/formats/generators.hpp"
#include "verbena/cosim/formats/hardware_reader.hpp"
#include "verbena/cosim/formats/job_reader.hpp"
#include "verbena/cosim/formats/node_name_map_reader.hpp"
#include "verbena/cosim/formats/offload_reader.hpp"
#include "verbena/cosim/formats/opensm_reader.hpp"
#include "verbena/cosim/formats/quantities.hpp"
#include "verbena/cosim/formats/routes_reader.hpp"
#include "verbena/cosim/formats/rtl_reader.hpp"
#include "verbena/cosim/formats/scenario_traffic.hpp"
#include "verbena/cosim/formats/settings_toml.hpp"
#include "verbena/cosim/formats/topology_reader.hpp"
#include "verbena/host/qos/manager_files.hpp"
#include "verbena/host/qos/partitions_reader.hpp"
#include "verbena/host/sm/policy/qos_policy.hpp"
#include "verbena/host/text/input_cache.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

Mtu mtu_of(const Setting& setting) {
  for (const Mtu mtu : {Mtu::k256, Mtu::k512, Mtu::k1024, Mtu::k2048, Mtu::k4096}) {
    if (parse_bytes(setting.text) == bytes_of(mtu)) {
      return mtu;
    }
  }
  setting.reject("one of 256, 512, 1024, 2048, 4096");
}

VlCount vls_of(const Setting& setting) {
  return setting.choice<VlCount>({{"1", VlCount::k1},
                                  {"2", VlCount::k2},
                                  {"4", VlCount::k4},
                                  {"8", VlCount::k8},
                                  {"15", VlCount::k15}});
}

sm::Routing routing_of(const Setting& setting) {
  return setting.choice<sm::Routing>({{"auto", sm::Routing::kAuto},
                                      {"min-hop", sm::Routing::kMinHop},
                                      {"up-down", sm::Routing::kUpDown},
                                      {"fat-tree", sm::Routing::kFatTree},
                                      {"dragonfly", sm::Routing::kDragonfly},
                                      {"torus", sm::Routing::kTorus}});
}

Manager manager_of(const Setting& setting) {
  return setting.choice<Manager>(
      {{"builtin", Manager::kBuiltin}, {"opensm", Manager::kOpenSm}, {"none", Manager::kNone}});
}

// Our names work too. OpenSM tries the engines of a list in turn.
std::string opensm_engines_of(const Setting& setting) {
  std::string engines;
  for (const Setting& item : setting.items()) {
    const char* engine = item.choice<const char*>({{"auto", ""},
                                                   {"min-hop", "minhop"},
                                                   {"up-down", "updn"},
                                                   {"fat-tree", "ftree"},
                                                   {"minhop", "minhop"},
                                                   {"updn", "updn"},
                                                   {"dnup", "dnup"},
                                                   {"ftree", "ftree"},
                                                   {"dor", "dor"},
                                                   {"lash", "lash"},
                                                   {"torus-2qos", "torus-2QoS"},
                                                   {"sssp", "sssp"},
                                                   {"dfsssp", "dfsssp"},
                                                   {"nue", "nue"},
                                                   {"file", "file"},
                                                   {"no_fallback", "no_fallback"}});
    engines.append(engines.empty() ? "" : ",").append(engine);
  }
  return engines;
}

NodeIndex manager_host_of(const Setting& setting, const NodeNames& names,
                          const Topology& topology) {
  const auto hosts = names.hosts(setting.string(), setting.origin);
  if (hosts.size() != 1 || !topology[hosts.front()].first_cabled_port()) {
    setting.reject("one host that has a cable");
  }
  return hosts.front();
}

TextFile file_of(const Setting& setting) {
  return TextFile::read(setting.path(), setting.origin);
}

Topology topology_of(const Setting& setting, LinkRate link, Warnings& warnings) {
  if (looks_like_generator(setting.string()) && !InputCache::has_file(setting.path())) {
    return generate_topology(setting.string(), link, setting.origin);
  }
  return read_topology(file_of(setting), link, warnings);
}

void read_fabric(const Setting* table, Scenario& scenario) {
  LinkRate link;
  TableReader keys(table);
  const Setting* topology = keys.find("topology");
  const Setting* routes = keys.find("routes");
  const Setting* node_names = keys.find("node_names");
  keys.read("link", link, &Setting::link_rate);
  keys.read("mtu", scenario.fabric.mtu, mtu_of);
  keys.read("vls", scenario.fabric.vls, vls_of);
  scenario.fabric.wire_delay =
      read_delay(keys, "cable_length").value_or(scenario.fabric.wire_delay);
  const Setting* hardware = keys.find("hardware");
  // A misspelt key is reported before the topology is read, and so before the profiles are known.
  read_link_keys(keys, scenario.hardware.front());
  keys.finish();

  if (topology == nullptr) {
    throw InputError(table != nullptr ? table->origin : Origin{scenario.input},
                     "fabric.topology is required: a topology file or a generator");
  }
  scenario.topology = topology_of(*topology, link, scenario.warnings);
  if (node_names != nullptr) {
    apply_node_name_map(file_of(*node_names), scenario.topology, scenario.warnings);
  }
  choose_hardware(hardware, scenario);
  for (Hardware& each : scenario.hardware) {
    read_link_keys(keys, each);
  }
  if (routes != nullptr) {
    scenario.manager.options.tables =
        read_routes(file_of(*routes), scenario.topology, scenario.warnings);
    scenario.manager.routing_origin = routes->origin;
  }
}

void read_switch(const Setting* table, Scenario& scenario) {
  TableReader keys(table);
  for (Hardware& each : scenario.hardware) {
    read_switch_keys(keys, scenario.fabric.mtu, each);
  }
  read_adaptive(keys, scenario);
  keys.finish();
}

void read_nic_and_host(const Setting* nic_table, const Setting* host_table, Scenario& scenario) {
  TableReader nic(nic_table);
  TableReader host(host_table);
  for (Hardware& each : scenario.hardware) {
    read_nic_keys(nic, scenario.fabric.mtu, each);
    read_host_keys(host, each);
  }
  nic.finish();
  host.finish();
  // One who has chosen the link needs no telling.
  if (nic.find("pcie_generation") == nullptr && nic.find("pcie_lanes") == nullptr) {
    warn_of_slow_buses(scenario);
  }
}

void warn_of_opensm(const sm::QosPolicy& policy, Warnings& warnings) {
  for (const auto& [cause, origin] : policy.refused_by_opensm) {
    warn(warnings, origin, cause + ", so OpenSM will drop the whole policy");
  }
  if (policy.has_scopes()) {
    warn(warnings,
         policy.vlarb_scopes.empty() ? policy.sl2vl_scopes.front().origin
                                     : policy.vlarb_scopes.front().origin,
         "OpenSM ignores scopes; \"verbena qos apply\" programs them beside it");
  }
}

void read_manager_files(const Setting* config, const Setting* qos_policy, const Setting* partitions,
                        Scenario& scenario) {
  ManagerSettings& manager = scenario.manager;
  const auto read = [](const Setting* setting) {
    return setting != nullptr ? std::optional(file_of(*setting)) : std::nullopt;
  };
  const qos::ManagerFiles files{read(config), read(qos_policy), read(partitions)};
  qos::read_manager_files(files, manager.options, scenario.warnings);
  if (files.config && manager.engines.empty()) {
    manager.engines = read_routing_engines(*files.config);
  }
  if (manager.kind == Manager::kOpenSm && files.config) {
    read_opensm_launch_options(*files.config, scenario);
  }
  if (manager.kind == Manager::kOpenSm && files.qos_policy) {
    manager.qos_policy_text = files.qos_policy->content();
    warn_of_opensm(*manager.options.qos_policy, scenario.warnings);
  }
  if (manager.kind == Manager::kOpenSm && files.partitions) {
    manager.partitions_text = qos::without_virtual_ports(files.partitions->content());
  }
}

void read_manager(const Setting* table, const NodeNames& names, Scenario& scenario) {
  ManagerSettings& manager = scenario.manager;
  TableReader keys(table);
  if (const Setting* kind = keys.read("manager", manager.kind, manager_of)) {
    manager.kind_origin = kind->origin;
  }
  const Setting* routing = manager.kind == Manager::kOpenSm
                               ? keys.read("routing", manager.engines, opensm_engines_of)
                               : keys.read("routing", manager.options.routing, routing_of);
  const Setting* config = keys.find("config");
  const Setting* host = keys.find("host");
  const Setting* qos_policy = keys.find("qos_policy");
  const Setting* partitions = keys.find("partitions");
  keys.finish();

  if (manager.kind != Manager::kBuiltin && manager.options.tables) {
    throw InputError(manager.routing_origin, "fabric.routes needs the built-in subnet manager");
  }
  if (routing != nullptr && !manager.options.tables) {
    manager.routing_origin = routing->origin;
  } else if (routing != nullptr && manager.options.routing != sm::Routing::kAuto) {
    warn(scenario.warnings, routing->origin, "sm.routing has no effect with fabric.routes");
  }
  if (host != nullptr) {
    manager.host = manager_host_of(*host, names, scenario.topology);
  }
  read_manager_files(config, qos_policy, partitions, scenario);
  if (config != nullptr) {
    manager.config_file = config->path();
  }
}

void read_run(const Setting* table, RunSettings& settings) {
  TableReader keys(table);
  if (const Setting* warmup = keys.find("warmup");
      warmup != nullptr && text::lower_case(text::trim(warmup->text)) != "auto") {
    if (!parse_picoseconds(warmup->text)) {
      warmup->reject("\"auto\" or a time with a unit (ps, ns, us, ms, s, min or h)");
    }
    settings.warmup = warmup->time("0", "1h");
    settings.warmup_is_automatic = false;
  }
  settings.duration_is_given =
      keys.read("duration", settings.duration, &Setting::time, "1ns", "1h") != nullptr;
  keys.read("seed", settings.seed, &Setting::integer, 0, INT64_MAX);
  keys.read("serialize_frames", settings.serialize_frames, &Setting::boolean);
  if (const Setting* threads = keys.find("threads");
      threads != nullptr && text::lower_case(text::trim(threads->text)) != "auto") {
    try {
      settings.threads = static_cast<unsigned>(threads->integer(1, kMostThreads));
    } catch (const InputError&) {
      threads->reject(fmt::format("\"auto\" or a number from 1 to {}", kMostThreads));
    }
  }
  keys.read("profile_threads", settings.profile_threads, &Setting::boolean);
  keys.finish();
}

// No result depends on the threads, so the results do not repeat the keys for them.
bool concerns_threads(std::string_view key) {
  const std::string name = text::lower_case(text::trim(key.substr(0, key.find('='))));
  return name == "run.threads" || name == "run.profile_threads";
}

Setting settings_of_bare_topology(const std::string& input) {
  Setting root{.origin = {input}};
  Setting& topology = root.member("fabric", root.origin).member("topology", root.origin);
  topology.kind = Setting::Kind::kString;
  topology.text = input;
  return root;
}

std::string as_written(const Setting& setting) {
  if (setting.kind != Setting::Kind::kList) {
    return setting.text;
  }
  std::string items;
  for (const Setting& item : setting.members) {
    items += (items.empty() ? "" : ",") + as_written(item);
  }
  return '[' + items + ']';
}

void note_given_settings(const Setting& table, Scenario& scenario) {
  for (const Setting& member : table.members) {
    if (member.kind == Setting::Kind::kTable) {
      note_given_settings(member, scenario);
    } else if (!concerns_threads(member.key)) {
      scenario.given_settings.add(member.key, as_written(member));
    }
  }
}

}  // namespace

std::vector<std::string> Scenario::profile_names() const {
  std::vector<std::string> names;
  names.reserve(hardware.size());
  for (const Hardware& each : hardware) {
    names.push_back(each.name);
  }
  return names;
}

Scenario load_scenario(const std::string& input, const std::vector<std::string>& overrides,
                       BareTopology bare) {
  if (input.empty()) {
    throw InputError({"INPUT"}, "is empty; expected a scenario, a topology file or a generator");
  }
  const bool is_scenario = text::lower_case(input).ends_with(".toml");
  const bool brief_traffic = !is_scenario && bare == BareTopology::kUniformTraffic;
  Setting root =
      is_scenario ? parse_settings(TextFile::read(input)) : settings_of_bare_topology(input);
  for (const std::string& assignment : overrides) {
    override_setting(root, assignment);
  }

  // A misspelt table comes first, since it explains what then seems to be missing.
  TableReader tables(&root);
  for (const char* name :
       {"fabric", "cable", "switch", "nic", "host", "offload", "sm", "congestion", "blocks",
        "datapath", "peripheral", "firmware", "server", "flow", "job", "sink", "fault", "run"}) {
    tables.find(name);
  }
  tables.finish();

  Scenario scenario{.input = input, .overrides = overrides};
  std::erase_if(scenario.overrides, concerns_threads);
  note_given_settings(root, scenario);
  scenario.manager.routing_origin = {input};
  if (brief_traffic) {
    scenario.run.warmup = microseconds(50);
    scenario.run.duration = microseconds(100);
  }
  read_fabric(tables.find("fabric"), scenario);
  const NodeNames names(scenario.topology);
  read_cables(tables.find("cable"), names, scenario);
  read_nic_and_host(tables.find("nic"), tables.find("host"), scenario);
  read_offload(tables.find("offload"), names, scenario);
  read_congestion(tables.find("congestion"), scenario);
  read_manager(tables.find("sm"), names, scenario);
  read_switch(tables.find("switch"), scenario);
  read_blocks(tables.find("blocks"), names, scenario);
  read_datapath(tables.find("datapath"), names, scenario);
  read_peripherals(tables.find("peripheral"), names, scenario);
  read_firmware(tables.find("firmware"), names, scenario);
  read_run(tables.find("run"), scenario.run);
  if (brief_traffic && tables.find("flow") == nullptr && tables.find("job") == nullptr &&
      scenario.topology.hosts().size() >= 2) {
    root.member("flow", root.origin).member("uniform", root.origin);
  }
  read_flows(tables.find("flow"), names, scenario);
  read_jobs(tables.find("job"), names, scenario);
  read_servers(tables.find("server"), scenario);
  warn_of_flows_on_fixed_routes(scenario);
  read_sinks(tables.find("sink"), names, scenario);
  scenario.faults = read_faults(tables.find("fault"), names, scenario.topology);
  scenario.flows.shrink_to_fit();
  return scenario;
}

}  // namespace verbena::formats
