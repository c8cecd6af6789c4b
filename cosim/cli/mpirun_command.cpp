#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "verbena/cosim/bridge/fabric_folder.hpp"
#include "verbena/cosim/bridge/program_environment.hpp"
#include "verbena/cosim/cli/commands.hpp"
#include "verbena/cosim/cli/connect.hpp"
#include "verbena/cosim/cli/mpi_launcher.hpp"
#include "verbena/cosim/cli/program_check.hpp"
#include "verbena/cosim/report/wording.hpp"
#include "verbena/host/process/signals.hpp"

namespace verbena::cli {
namespace {

struct Servers {
  std::vector<std::string> hostnames;
  std::uint64_t bytes_sent = 0;
};

Servers ask_about_servers(const MpirunArguments& arguments) {
  const bridge::Message reply = bridge::Channel(find_fabric(arguments.fabric))
                                    .call({{.kind = bridge::Kind::kControl},
                                           bridge::join_words({"servers", arguments.hosts})});
  const bridge::Words answer = bridge::split_words(reply.body);
  if (reply.value != 0) {
    throw InputError({"verbena"}, answer.at(0));
  }
  const auto json = nlohmann::json::parse(answer.at(1));
  return {json.at("hostnames"), json.at("bytes_sent")};
}

// Neighbouring ranks share a host. If the ranks do not divide evenly, the first hosts get one more.
std::vector<RanksOnHost> place_ranks(const std::vector<std::string>& hostnames,
                                     std::optional<unsigned> asked) {
  constexpr unsigned kMostByDefault = 128;
  const auto hosts = static_cast<unsigned>(hostnames.size());
  if (hosts == 0) {
    throw InputError({"verbena"}, "this fabric has no host with a cable");
  }
  if (!asked && hosts > kMostByDefault) {
    throw InputError(
        {"verbena"},
        fmt::format(
            "a rank on each host would be {} processes on this machine; give -n, or fewer --hosts",
            hosts));
  }
  const unsigned ranks = asked.value_or(hosts);
  std::vector<RanksOnHost> placement;
  placement.reserve(hosts);
  for (unsigned host = 0; host < std::min(hosts, ranks); ++host) {
    placement.push_back({hostnames[host], ranks / hosts + (host < ranks % hosts ? 1 : 0)});
  }
  return placement;
}

// The launcher ends its ranks when it gets a signal, so it is given the time to.
int run_to_its_end(const std::vector<std::string>& command,
                   const process::Environment& environment) {
  const process::Signals signals;
  process::ChildProcess launcher(command, environment, process::ChildProcess::Role::kCommand);
  std::optional<int> status;
  while (!(status = launcher.exit_status())) {
    pollfd watched{signals.descriptor(), POLLIN};
    poll(&watched, 1, -1);
    if (const std::optional<int> signal = signals.take()) {
      launcher.signal(*signal);
    }
  }
  return *status;
}

void report_bytes(std::uint64_t bytes, std::size_t hosts) {
  fmt::print(stderr, "verbena: {} bytes crossed the fabric\n", report::with_commas(bytes));
  if (bytes == 0) {
    fmt::print(stderr, "verbena: warning: no bytes crossed the fabric, {}\n",
               hosts == 1 ? "as all ranks ran on one host"
                          : "so this run says nothing about it. Was the program built for the "
                            "launcher's MPI? See --launcher.");
  }
}

}  // namespace

ExitStatus mpirun(const MpirunArguments& arguments) {
  const Servers before = ask_about_servers(arguments);
  const std::vector<RanksOnHost> placement = place_ranks(before.hostnames, arguments.ranks);
  process::Environment environment = environment_for({.fabric = arguments.fabric,
                                                      .host = placement.front().hostname,
                                                      .clock = arguments.clock,
                                                      .device = "ib",
                                                      .network = "own"});
  environment[bridge::kMpiVariable] = "1";
  environment["PATH"] += ':' + live::helper_folder().string();
  warn_if_preload_is_ignored(arguments.command.front(), environment["PATH"]);

  const live::FabricFolder scratch("mpirun-" + std::to_string(getpid()));
  MpiLaunch launch = MpiLaunch::prepare(arguments.launcher, placement, scratch.path());
  std::erase_if(launch.defaults, [](const auto& variable) {
    return std::getenv(variable.first.c_str()) != nullptr;
  });
  environment.merge(launch.defaults);
  launch.command.insert(launch.command.end(), arguments.command.begin(), arguments.command.end());
  const int status = run_to_its_end(launch.command, environment);
  try {
    report_bytes(ask_about_servers(arguments).bytes_sent - before.bytes_sent, placement.size());
  } catch (const std::runtime_error&) {
    fmt::print(stderr, "verbena: the fabric ended before the job did\n");
  }
  return static_cast<ExitStatus>(status);
}

}  // namespace verbena::cli
