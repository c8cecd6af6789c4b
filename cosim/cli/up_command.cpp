#include "verbena/cosim/cli/load_input.hpp"
#include "verbena/cosim/cli/outputs.hpp"
#include "verbena/cosim/live/live_fabric.hpp"
#include "verbena/cosim/replay/recorded_setup.hpp"
#include "verbena/host/bridge/fabric_address.hpp"

namespace verbena::cli {
namespace {

void turn(live::LiveFabric& fabric) {
  fabric.start_traffic_when_ready();
  fabric.turn();
}

// The fabric stays while the command ends, as a program needs it to close its devices.
int serve_command(live::LiveFabric& fabric, platform::Session& session,
                  const std::vector<std::string>& command, const std::filesystem::path& folder) {
  process::ChildProcess child(command, live::fabric_environment(folder),
                              process::ChildProcess::Role::kCommand);
  for (int ending = 0; !child.exit_status();) {
    if (session.has_failed()) {
      return 0;  // what ended the fabric decides
    }
    turn(fabric);
    if (const std::optional<int> signal = fabric.take_stop_signal()) {
      child.signal(++ending == 1 ? *signal : SIGKILL);
    }
  }
  return *child.exit_status();
}

std::unique_ptr<recording::File> start_recording(const std::string& path,
                                                 const recording::Setup& setup) {
  if (setup.uses(path)) {
    throw InputError({"--record " + path}, "that file is an input of this run");
  }
  auto file = std::make_unique<recording::File>(path);
  setup.write(*file);
  return file;
}

}  // namespace

ExitStatus up(const UpArguments& arguments) {
  recording::Setup setup(arguments.input, arguments.overrides);
  const formats::Scenario scenario = arguments.record
                                         ? with_warnings_shown(setup.load())
                                         : load_input(arguments, formats::BareTopology::kIdle);
  Outputs outputs(arguments, scenario);
  const std::string name = arguments.name.value_or(
      arguments.command.empty() ? bridge::kDefaultFabricName : live::FabricFolder::private_name());
  const live::FabricFolder folder(name);
  // Programs that come early wait for their handshake.
  live::Server server(folder.path());
  const std::string ticket = arguments.listen ? server.listen(*arguments.listen).string() : "";
  const auto recording = arguments.record ? start_recording(*arguments.record, setup) : nullptr;
  outputs.forbid_going_back("its programs cannot; add --record, and debug the replay");
  outputs.take_gdb_requests_in(folder.path());
  platform::RunOptions options = outputs.options();
  options.needs_one_thread = recording != nullptr;
  platform::Session session(scenario, options);
  live::LiveFabric fabric(session, folder, server, arguments.out, recording.get());
  if (recording) {
    recording->publish();  // only now, so that bad input costs no earlier recording
  }
  // A bring-up that hangs is ended by a signal, and its traces are the ones most wanted.
  bool interrupted = false;
  while (scenario.manager.kind == formats::Manager::kOpenSm && !fabric.subnet_is_ready() &&
         !session.has_failed() && !interrupted) {
    fabric.turn();
    interrupted = fabric.take_stop_signal().has_value();
  }

  int status = 0;
  if (session.has_failed() || interrupted) {
    status = interrupted ? 1 : 0;
  } else if (arguments.command.empty()) {
    fmt::print("Fabric {} is up. Ctrl-C or `verbena ctl stop` ends it.\n", name);
    if (!ticket.empty()) {
      fmt::print("Over TCP, set {} to a copy of {}\n", bridge::kFabricVariable, ticket);
    }
    std::fflush(stdout);
    while (!fabric.take_stop_signal() && !session.has_failed()) {
      turn(fabric);
    }
  } else {
    status = serve_command(fabric, session, arguments.command, folder.path());
  }
  fabric.end_recording();
  if (outputs.needs_finish()) {
    outputs.save(session.finish());
  }
  return tell_endings(session.platform()) ? ExitStatus::kFailure : static_cast<ExitStatus>(status);
}

}  // namespace verbena::cli
