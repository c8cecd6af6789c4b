#include <malloc.h>

#include "verbena/cosim/cli/load_input.hpp"
#include "verbena/cosim/cli/outputs.hpp"
#include "verbena/cosim/cli/progress_bar.hpp"
#include "verbena/cosim/cli/under_opensm.hpp"
#include "verbena/cosim/live/live_fabric.hpp"
#include "verbena/cosim/report/summary.hpp"

namespace verbena::cli {

std::string run_under_opensm(platform::Session& session,
                             const std::optional<std::string>& log_folder) {
  const live::FabricFolder folder(live::FabricFolder::private_name());
  live::Server server(folder.path());
  live::LiveFabric fabric(session, folder, server, log_folder);
  const auto stop_if_asked = [&] {
    if (fabric.take_stop_signal()) {
      throw std::runtime_error("stopped by a signal");
    }
  };
  while (!fabric.subnet_is_ready() && !session.has_failed()) {
    fabric.turn();
    stop_if_asked();
  }
  if (!session.platform().scenario().faults.empty()) {
    session.run_traffic([&](Picoseconds limit) {
      fabric.turn(limit);
      stop_if_asked();
    });
  }
  return fabric.routing_engine();
}

namespace {

report::Results simulate(const formats::Scenario& scenario, const RunArguments& arguments,
                         platform::RunOptions options) {
  ProgressBar bar;
  options.progress = [&bar](double share_done) { bar.show(share_done); };
  platform::Session session(scenario, options);
  if (scenario.manager.kind == formats::Manager::kOpenSm && !session.has_failed()) {
    run_under_opensm(session, arguments.out);
  }
  if (!session.traffic_started()) {
    session.run_traffic();
  }
  return session.finish();
}

}  // namespace

ExitStatus run(const RunArguments& arguments) {
  const formats::Scenario scenario = load_input(arguments, formats::BareTopology::kUniformTraffic);
  if (scenario.manager.kind == formats::Manager::kNone) {
    throw InputError(scenario.manager.kind_origin,
                     "a run needs a subnet manager; `verbena up` lets you bring your own");
  }
  if (scenario.offload.tap) {
    throw InputError(scenario.offload.tap->origin,
                     "a TAP device needs a live fabric: `verbena up`");
  }
  Outputs outputs(arguments, scenario);
  if (scenario.manager.kind == formats::Manager::kOpenSm) {
    outputs.forbid_going_back(
        "OpenSM cannot; record the run with `verbena up --record`, and debug its replay");
  }
  const platform::RunOptions options = outputs.options();
  // The parser and the session each leave much freed memory that the next stage cannot use.
  malloc_trim(0);
  const report::Results results = simulate(scenario, arguments, options);
  malloc_trim(0);
  fmt::print("{}", report::summarise(scenario, results));
  outputs.save(results);
  for (const platform::CaptureRequest& capture : options.captures) {
    fmt::print("Capture  {}\n", capture.file.string());
  }
  for (const auto& [node, file] : options.rtl.waves) {
    fmt::print("Wave     {}\n", file.string());
  }
  for (const auto& [node, stem] : options.traces) {
    fmt::print("Trace    {}.trace.json\n", stem.string());
  }
  for (const auto& [node, file] : options.coverage) {
    fmt::print("Coverage {}\n", file.string());
  }
  return results.failed() ? ExitStatus::kFailure : ExitStatus::kSuccess;
}

}  // namespace verbena::cli
