#include <deque>
#include <iostream>

#include "verbena/cosim/analysis/qos/apply.hpp"
#include "verbena/cosim/analysis/qos/check.hpp"
#include "verbena/cosim/analysis/qos/explain.hpp"
#include "verbena/cosim/cli/load_input.hpp"
#include "verbena/cosim/cli/under_opensm.hpp"
#include "verbena/cosim/formats/generators.hpp"
#include "verbena/cosim/formats/opensm_reader.hpp"
#include "verbena/cosim/formats/scenario_traffic.hpp"
#include "verbena/cosim/report/quoting.hpp"
#include "verbena/cosim/report/wording.hpp"
#include "verbena/host/qos/manager_files.hpp"
#include "verbena/host/sm/policy/qos_policy.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::cli {
namespace {

// A scenario without a fabric.
formats::Scenario read_qos_files(const QosArguments& arguments) {
  const auto file = [](const std::optional<std::string>& name) {
    return name ? std::optional(TextFile::read(*name)) : std::nullopt;
  };
  formats::Scenario scenario{.input = arguments.input};
  scenario.manager.config_file = arguments.config.value_or("");
  const qos::ManagerFiles files{file(arguments.config), file(arguments.input),
                                file(arguments.partitions)};
  qos::read_manager_files(files, scenario.manager.options, scenario.warnings);
  if (files.config) {
    scenario.manager.engines = formats::read_routing_engines(*files.config);
  }
  return scenario;
}

// A TOML string, so that no file name is taken for a list.
std::string file_setting(std::string_view key, const std::string& name) {
  return fmt::format("{}={}", key, report::json_string(name));
}

formats::Scenario read_qos_scenario(const QosArguments& arguments) {
  std::vector<std::string> overrides = arguments.overrides;
  const auto& policy = arguments.topology ? std::optional(arguments.input) : arguments.policy;
  for (const auto& [key, name] : {std::pair{"sm.qos_policy", policy},
                                  {"sm.partitions", arguments.partitions},
                                  {"sm.config", arguments.config}}) {
    if (name) {
      overrides.push_back(file_setting(key, *name));
    }
  }
  return formats::load_scenario(arguments.topology.value_or(arguments.input), overrides,
                                formats::BareTopology::kIdle);
}

bool names_a_fabric(const QosArguments& arguments) {
  return arguments.topology || arguments.policy || !arguments.overrides.empty() ||
         formats::looks_like_generator(arguments.input) ||
         text::lower_case(arguments.input).ends_with(".toml");
}

formats::NodeIndex one_host(const formats::NodeNames& names, const std::string& name,
                            const Origin& origin) {
  const auto hosts = names.hosts(name, origin);
  if (hosts.size() != 1) {
    throw InputError(origin, fmt::format("{} must be one host, and matches {}", text::quote(name),
                                         hosts.size()));
  }
  return hosts.front();
}

traffic::PathQuery query_of(const QosExplainArguments& arguments) {
  std::deque<formats::Setting> settings;
  const auto option = [&](const char* key, const std::optional<std::string>& value) {
    return value ? &settings.emplace_back(formats::Setting{.kind = formats::Setting::Kind::kString,
                                                           .key = key,
                                                           .origin = {"verbena"},
                                                           .text = *value})
                 : nullptr;
  };
  return formats::read_path_query(option("--service-id", arguments.service_id),
                                  option("--qos-class", arguments.qos_class),
                                  option("--pkey", arguments.pkey));
}

// What the options describe, or else each flow between the two hosts, or else a plain query.
std::vector<formats::Flow> probes_of(const QosExplainArguments& arguments,
                                     const formats::Scenario& scenario) {
  const formats::NodeNames names(scenario.topology);
  const formats::NodeIndex from = one_host(names, arguments.source, {"SOURCE"});
  const formats::NodeIndex to = one_host(names, arguments.destination, {"DESTINATION"});
  if (from == to) {
    throw InputError({"DESTINATION"}, "is the source; a host never sends to itself");
  }
  formats::Flow asked{.origin = {scenario.input}, .from = {from}, .to = {to}};
  asked.profile.query = query_of(arguments);
  asked.profile.sl = static_cast<Sl>(arguments.sl.value_or(0));
  asked.profile.sl_is_given = arguments.sl.has_value();
  asked.profile.message_bytes = {bytes_of(scenario.fabric.mtu)};

  std::vector<formats::Flow> probes;
  for (const formats::Flow& flow : scenario.flows) {
    if (asked.profile.query.empty() && !arguments.sl &&
        flow.profile.pattern != traffic::Pattern::kMulticast &&
        std::ranges::count(flow.from, from) > 0 && std::ranges::count(flow.to, to) > 0) {
      probes.push_back({flow.name, flow.origin, {from}, {to}, flow.profile});
      probes.back().profile.pattern = traffic::Pattern::kUniform;
    }
  }
  return probes.empty() ? std::vector{asked} : probes;
}

}  // namespace

ExitStatus qos_check(const QosCheckArguments& arguments) {
  using Kind = qos_tools::Remark::Kind;
  const bool has_fabric = names_a_fabric(arguments);
  const formats::Scenario scenario =
      has_fabric ? read_qos_scenario(arguments) : read_qos_files(arguments);
  const sm::Options& options = scenario.manager.options;
  if (!options.qos && !options.partitions && scenario.manager.config_file.empty()) {
    throw InputError({scenario.input},
                     "has none of sm.qos_policy, sm.partitions and sm.config to check");
  }
  const std::vector<qos_tools::Remark> remarks = qos_tools::check(scenario);
  for (const qos_tools::Remark& remark : remarks) {
    fmt::print("{}\n", to_string(remark));
  }
  const auto errors = std::ranges::count(remarks, Kind::kError, &qos_tools::Remark::kind);
  const auto warnings = std::ranges::count(remarks, Kind::kWarning, &qos_tools::Remark::kind);
  fmt::print("{} and {}.{}\n", report::counted(errors, "error"),
             report::counted(warnings, "warning"),
             has_fabric ? "" : " With --topology, groups and scopes are checked on a fabric too.");
  return errors > 0 || (arguments.strict && warnings > 0) ? ExitStatus::kFailure
                                                          : ExitStatus::kSuccess;
}

ExitStatus qos_explain(const QosExplainArguments& arguments) {
  formats::Scenario scenario = with_warnings_shown(read_qos_scenario(arguments));
  if (scenario.manager.kind == formats::Manager::kNone) {
    throw InputError(scenario.manager.kind_origin, "an explanation needs a subnet manager");
  }
  const std::size_t first_probe = scenario.flows.size();
  std::ranges::move(probes_of(arguments, scenario), std::back_inserter(scenario.flows));
  scenario.faults.clear();
  scenario.offload.tap.reset();

  platform::Session session(scenario, {.warn = warn});
  std::string engine;
  if (scenario.manager.kind == formats::Manager::kOpenSm && !session.has_failed()) {
    engine = run_under_opensm(session, std::nullopt);
  }
  if (const auto& failure = session.platform().failure()) {
    throw std::runtime_error(failure->text);
  }
  session.start_traffic({});
  const auto explanations =
      qos_tools::explain(session.platform(), session.flows(), first_probe, engine);
  (arguments.json ? qos_tools::write_json : qos_tools::write_text)(scenario.topology, explanations,
                                                                   std::cout);
  return ExitStatus::kSuccess;
}

ExitStatus qos_apply(const QosApplyArguments& arguments) {
  const sm::Options options = with_warnings_shown(read_qos_files(arguments)).manager.options;
  if (!options.qos_policy->has_scopes()) {
    fmt::print("{} has no scopes, so there is nothing to program.\n", arguments.input);
    return ExitStatus::kSuccess;
  }
  const qos_tools::Applied applied = qos_tools::apply(
      options, {arguments.adapter, static_cast<PortNumber>(arguments.port), !arguments.dry_run});
  std::ranges::for_each(applied.warnings, warn);
  for (const auto& [origin, ports] : applied.scopes) {
    fmt::print("{}: {}\n", origin.text(), report::counted(ports.size(), "port"));
    for (const std::string& port : std::span(ports).first(arguments.dry_run ? ports.size() : 0)) {
      fmt::print("  {}\n", port);
    }
  }
  for (const std::string& failure : applied.failures) {
    fmt::print(stderr, "verbena: {}\n", failure);
  }
  if (!applied.failures.empty()) {
    return ExitStatus::kFailure;
  }
  fmt::print("{}\n", arguments.dry_run ? "Nothing was written." : "The scopes are programmed.");
  return ExitStatus::kSuccess;
}

}  // namespace verbena::cli
