// A `verbena` in which an RC adapter of our own takes the place of the host "h1".

#include <optional>

#include "echo_adapter.hpp"
#include "verbena/cosim/cli/command_line.hpp"
#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/platform/platform.hpp"

int sc_main(int argc, char** argv) {
  using namespace verbena;
  std::optional<EchoAdapter> adapter;
  return cli::run_command_line(argc, argv, [&](platform::Platform& platform) {
    const formats::NodeNames names(platform.topology());
    adapter.emplace("adapter", platform.replace(names.node("h1", {platform.scenario().input})));
  });
}
