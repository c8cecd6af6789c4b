#include <cstdlib>

#include "verbena/cosim/bridge/program_environment.hpp"
#include "verbena/cosim/cli/commands.hpp"
#include "verbena/cosim/cli/connect.hpp"
#include "verbena/cosim/cli/program_check.hpp"
#include "verbena/host/process/child_process.hpp"

namespace verbena::cli {

// Attaching first turns a wrong name into a clear message, and not into the program's own.
live::Environment environment_for(const ExecArguments& arguments) {
  const bridge::FabricAddress address = find_fabric(arguments.fabric);
  const char* inherited = std::getenv(bridge::kHostVariable);
  const std::string host =
      arguments.host.empty() && inherited != nullptr ? inherited : arguments.host;
  const bridge::Message reply =
      bridge::Channel(address).call({{.kind = bridge::Kind::kAttach}, host});
  if (reply.value != 0) {
    throw InputError({"verbena"}, reply.body);
  }
  const bridge::Words attached = bridge::split_words(reply.body);
  std::filesystem::path folder = attached.at(1);
  if (address.keys) {
    folder = bridge::runtime_folder() / ".remote";
    create_directory(folder);
  }
  live::Environment environment = live::host_environment(address.path, attached.at(0), folder);
  if (!arguments.clock.empty()) {
    environment[bridge::kClockVariable] = arguments.clock;
  }
  if (!arguments.dma.empty()) {
    environment[bridge::kDmaVariable] = arguments.dma;
  }
  if (!arguments.device.empty()) {
    environment[bridge::kDeviceVariable] = arguments.device;
  }
  if (!arguments.network.empty()) {
    environment[bridge::kNetworkVariable] = arguments.network;
  }
  return environment;
}

void exec(const ExecArguments& arguments) {
  const live::Environment environment = environment_for(arguments);
  warn_if_preload_is_ignored(arguments.command.front(), environment.at("PATH"));
  process::become(arguments.command, environment);
}

}  // namespace verbena::cli
