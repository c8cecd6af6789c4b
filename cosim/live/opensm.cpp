#include "verbena/cosim/live/opensm.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "verbena/cosim/formats/opensm_reader.hpp"
#include "verbena/cosim/live/engine_advice.hpp"
#include "verbena/cosim/platform/manager_port.hpp"
#include "verbena/host/qos/cc_conf.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::live {
namespace {

constexpr unsigned kErrorsShown = 10;
constexpr unsigned kFailedSweepsAllowed = 3;
// Stands in for each file that OpenSM would read from this machine. An empty file would not do, as
// an empty partitions file makes every port a limited member.
constexpr std::string_view kAbsentFile = "not-in-the-scenario";

std::filesystem::path write_copy(const std::filesystem::path& path, const std::string& content) {
  if (!(std::ofstream(path) << content << '\n' << std::flush)) {
    throw std::runtime_error("cannot write " + path.string());
  }
  return path;
}

// The user's opensm.conf, followed by the options that Verbena decides: OpenSM keeps the last line
// for each option.
std::string config_text(const formats::Scenario& scenario, const std::filesystem::path& home) {
  const formats::ManagerSettings& settings = scenario.manager;
  std::string text = settings.config_text + '\n';
  if (settings.options.congestion.enabled.has_value()) {
    text += qos::cc_options_text(settings.options.congestion) + '\n';
  }
  for (const std::string_view option : formats::kOpenSmFileOptions) {
    if (!settings.file_options.contains(option)) {
      // OpenSM complains on standard error of a node name map that is absent.
      text +=
          fmt::format("{} {}\n", option,
                      option == "node_name_map_name" ? "/dev/null" : (home / kAbsentFile).string());
    }
  }
  // OpenSM must stay our child, open no console, sweep at once, write only into `home`, and keep
  // one plain log, which is how we follow it.
  return text + fmt::format(
                    "guid {:#018x}\n"
                    "daemon FALSE\n"
                    "console off\n"
                    "sm_inactive FALSE\n"
                    "dump_files_dir {}\n"
                    "accum_log_file TRUE\n"
                    "log_max_size 0\n"
                    "log_prefix (null)\n",
                    raw(scenario.topology[platform::manager_port(scenario)].guid), home.string());
}

std::vector<std::string> command_line(const formats::Scenario& scenario,
                                      const std::filesystem::path& home,
                                      const std::filesystem::path& log) {
  const formats::ManagerSettings& settings = scenario.manager;
  const std::filesystem::path config =
      write_copy(home / "opensm.conf", config_text(scenario, home));
  std::vector<std::string> command{"opensm", "-F", config, "-f", log, "-d2", "-D", "0x3"};
  if (!settings.engines.empty()) {
    command.insert(command.end(), {"-R", settings.engines});
  }
  if (!settings.qos_policy_text.empty()) {
    command.insert(command.end(),
                   {"-Q", "-Y", write_copy(home / "qos-policy.conf", settings.qos_policy_text)});
  }
  if (!settings.partitions_text.empty()) {
    command.insert(command.end(),
                   {"-P", write_copy(home / "partitions.conf", settings.partitions_text)});
  }
  return command;
}

std::ifstream open_empty(const std::filesystem::path& path) {
  std::ofstream(path).close();
  return std::ifstream(path);
}

}  // namespace

OpenSm::OpenSm(const formats::Scenario& scenario, const Environment& environment,
               const std::filesystem::path& home, const std::filesystem::path& log)
    : scenario_(scenario),
      settings_(scenario.manager),
      log_(open_empty(log)),
      process_(command_line(scenario, home, log), environment,
               process::ChildProcess::Role::kService) {}

bool OpenSm::subnet_is_up(const Warn& warn) {
  const std::optional<int> status = process_.exit_status();
  log_.clear();
  for (std::string piece; !up_ && std::getline(log_, piece);) {
    partial_line_ += piece;
    if (!log_.eof()) {
      read_line(std::exchange(partial_line_, {}), warn);
    }
  }
  if (status == 127) {
    throw InputError(settings_.kind_origin,
                     "OpenSM is not on PATH; docs/install.md says how to get it safely");
  }
  if (status) {
    throw std::runtime_error(fmt::format("OpenSM ended with status {}", *status));
  }
  if (failed_sweeps_ > kFailedSweepsAllowed) {
    throw std::runtime_error("OpenSM cannot bring this subnet up");
  }
  return up_;
}

void OpenSm::read_line(const std::string& line, const Warn& warn) {
  const std::size_t arrow = line.find(" -> ");
  const std::string message = arrow == std::string::npos ? line : line.substr(arrow + 4);
  if (const std::size_t end = message.find(" tables configured on all switches");
      end != std::string::npos) {
    const std::size_t start = message.rfind(' ', end - 1) + 1;
    routing_ = message.substr(start, end - start);
  } else if (message.starts_with("osm_ucast_mgr_process: No routing engine able")) {
    throw std::runtime_error("OpenSM could not route this fabric with " + settings_.engines +
                             advice());
  } else if (text::contains(message, "ERR ") && !text::contains(message, kAbsentFile) &&
             ++errors_ <= kErrorsShown) {
    warn("OpenSM: " + message);
  }
  failed_sweeps_ += message.starts_with("Errors during initialization") ? 1 : 0;
  up_ = message.starts_with("SUBNET UP");
  if (up_) {
    warn_of_other_engine(warn);
  }
}

void OpenSm::warn_of_other_engine(const Warn& warn) const {
  if (settings_.engines.empty() || routing_.empty()) {  // a fabric without switches needs no routes
    return;
  }
  const auto engines = text::split(settings_.engines, ',');
  // NVIDIA's build of OpenSM has engines for adaptive routing, such as ar_updn.
  const auto adaptive = std::ranges::find_if(engines, [](std::string_view engine) {
    return engine.starts_with("ar_") || engine == "dfp" || engine == "dfp2";
  });
  const auto used = std::ranges::find(engines, routing_);
  if (adaptive < used) {
    warn(
        fmt::format("this OpenSM has no engine {}, and used {}; it is switch.adaptive that "
                    "turns adaptive routing on, over the routes of any engine",
                    *adaptive, routing_));
  } else if (used == engines.end()) {
    warn(fmt::format("OpenSM could not route this fabric with {}, and used {}{}", settings_.engines,
                     routing_, advice()));
  }
}

// A clause for the message that the engines have refused the fabric.
std::string OpenSm::advice() const {
  const std::string_view engine = engine_that_routes(scenario_);
  if (std::ranges::count(text::split(settings_.engines, ','), engine) > 0) {
    return {};
  }
  return fmt::format("; sm.routing={} routes it without credit loops", engine);
}

}  // namespace verbena::live
