#include "verbena/cosim/bridge/opensm.hpp"

#include <fmt/core.h>

#include <utility>

#include "verbena/host/input/text.hpp"
#include "verbena/host/qos/cc_conf.hpp"

namespace verbena::live {
namespace {

constexpr unsigned kErrorsShown = 10;
constexpr unsigned kFailedSweepsAllowed = 3;

std::filesystem::path write_copy(const std::filesystem::path& path, const std::string& content) {
  if (!(std::ofstream(path) << content << '\n' << std::flush)) {
    throw std::runtime_error("cannot write " + path.string());
  }
  return path;
}

// Not the machine's own opensm.conf, so that a scenario means the same everywhere. Congestion
// control has no flags, so its options follow the user's in a copy.
std::string config_for(const formats::ManagerSettings& settings,
                       const std::filesystem::path& home) {
  const std::string& own = settings.config_file;
  const sm::CongestionOptions& congestion = settings.options.congestion;
  if (!congestion.enabled.has_value()) {
    return own.empty() ? "/dev/null" : own;
  }
  const std::string first = own.empty() ? "" : TextFile::read(own).content();
  return write_copy(home / "opensm.conf", first + '\n' + qos::cc_options_text(congestion));
}

std::vector<std::string> command_line(const formats::ManagerSettings& settings,
                                      const std::filesystem::path& home,
                                      const std::filesystem::path& log) {
  std::vector<std::string> command{"opensm", "-F", config_for(settings, home), "-f", log, "-d2",
                                   "-D",     "0x3"};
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

OpenSm::OpenSm(const formats::ManagerSettings& settings, const Environment& environment,
               const std::filesystem::path& home, const std::filesystem::path& log)
    : settings_(settings),
      log_(open_empty(log)),
      process_(command_line(settings, home, log), environment, ChildProcess::Role::kService) {}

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
    throw InputError(settings_.kind_origin, "OpenSM is not installed; Debian's package is opensm");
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
  } else if (text::contains(message, "ERR ") && ++errors_ <= kErrorsShown) {
    warn("OpenSM: " + message);
  }
  failed_sweeps_ += message.starts_with("Errors during initialization") ? 1 : 0;
  up_ = message.starts_with("SUBNET UP");
  if (up_ && !settings_.engines.empty() &&
      !text::contains(',' + settings_.engines + ',', ',' + routing_ + ',')) {
    warn(fmt::format("OpenSM could not route this fabric with {}, and used {}", settings_.engines,
                     routing_));
  }
}

}  // namespace verbena::live
