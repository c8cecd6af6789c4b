#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>
#include <optional>

#include "verbena/host/qos/manager_files.hpp"
#include "verbena/host/sm/program/umad_port.hpp"
#include "verbena/host/sm/subnet_manager.hpp"

namespace verbena::sm {
namespace {

enum class ExitStatus : std::uint8_t { kSuccess, kFailure, kBadInput };

struct Arguments {
  bool once = false;
  std::string routing = "auto";
  std::optional<std::string> config;
  std::optional<std::string> qos_policy;
  std::optional<std::string> partitions;
  std::string adapter;
  unsigned port = 0;
};

const std::map<std::string, Routing>& engines() {
  static const std::map<std::string, Routing> by_name{
      {"auto", Routing::kAuto},           {"min-hop", Routing::kMinHop},
      {"up-down", Routing::kUpDown},      {"fat-tree", Routing::kFatTree},
      {"dragonfly", Routing::kDragonfly}, {"torus", Routing::kTorus}};
  return by_name;
}

volatile std::sig_atomic_t stop_requested = 0;

void print_warnings(const Warnings& warnings) {
  for (const std::string& warning : warnings) {
    std::cerr << "warning: " << warning << '\n';
  }
}

void print(const SweepReport& report) {
  print_warnings(report.warnings);
  if (report.failure) {
    std::cout << "SWEEP FAILED" << '\n' << std::flush;
    std::cerr << "verbena-sm: " << *report.failure << '\n';
  } else if (report.master) {
    std::cout << "STANDBY: the master is on " << *report.master << '\n' << std::flush;
  } else {
    std::cout << (report.complete ? "SUBNET UP" : "SUBNET INCOMPLETE")
              << ": switches=" << report.switches << " end_nodes=" << report.end_nodes
              << " active_links=" << report.active_links << " routing=" << report.routing
              << " mads=" << report.mads << '\n'
              << std::flush;
  }
}

Options options_from(const Arguments& arguments) {
  Options options{.routing = engines().at(arguments.routing)};
  const auto read = [](const std::optional<std::string>& path) {
    return path ? std::optional(TextFile::read(*path)) : std::nullopt;
  };
  Warnings warnings;
  qos::read_manager_files(
      {read(arguments.config), read(arguments.qos_policy), read(arguments.partitions)}, options,
      warnings);
  print_warnings(warnings);
  return options;
}

ExitStatus manage(const Arguments& arguments) {
  Options options = options_from(arguments);
  for (const int number : {SIGINT, SIGTERM}) {
    std::signal(number, [](int) { stop_requested = 1; });
  }
  UmadPort port(arguments.adapter, static_cast<PortNumber>(arguments.port));
  SubnetManager manager(port, std::move(options));

  // Once the subnet has been up, a sweep that fails is tried again: the old routes still serve.
  bool has_configured = false;
  std::optional<ExitStatus> status;
  manager.on_sweep([&](const SweepReport& report) {
    print(report);
    if (arguments.once || (report.failure && !has_configured)) {
      status = report.complete ? ExitStatus::kSuccess : ExitStatus::kFailure;
    }
    has_configured |= !report.failure && !report.master;
  });
  manager.keep_watch();
  manager.sweep();
  while (!status && stop_requested == 0) {
    port.serve(manager);
  }
  return status.value_or(ExitStatus::kSuccess);
}

ExitStatus run(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("An InfiniBand subnet manager and administrator.", "verbena-sm");
  app.set_version_flag("--version", "verbena-sm " VERBENA_VERSION);
  app.add_flag("--once", arguments.once, "Exits after one sweep");
  app.add_option("--routing", arguments.routing, "The routing engine")
      ->check(CLI::IsMember(engines()))
      ->capture_default_str();
  app.add_option("--config", arguments.config, "An opensm.conf, for its QoS options")
      ->type_name("FILE");
  app.add_option("--qos-policy", arguments.qos_policy, "A QoS policy; it turns QoS on")
      ->type_name("FILE");
  app.add_option("--partitions", arguments.partitions, "A partitions file")->type_name("FILE");
  app.add_option("--ca", arguments.adapter, "The adapter to use, as ibstat names it")
      ->type_name("NAME");
  app.add_option("--port", arguments.port, "Its port; by default the first that is up")
      ->check(CLI::Range(0U, kMaxPorts));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::kSuccess : ExitStatus::kBadInput;
  }
  return manage(arguments);
}

}  // namespace
}  // namespace verbena::sm

int main(int argc, char** argv) {
  using verbena::sm::ExitStatus;
  try {
    return static_cast<int>(verbena::sm::run(argc, argv));
  } catch (const verbena::InputError& error) {
    std::cerr << error.what() << '\n';
    return static_cast<int>(ExitStatus::kBadInput);
  } catch (const std::exception& error) {
    std::cerr << "verbena-sm: " << error.what() << '\n';
    return static_cast<int>(ExitStatus::kFailure);
  }
}
