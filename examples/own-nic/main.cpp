// A `verbena` in which the host "h1" has a NIC of our own.

#include <optional>

#include "my_nic.hpp"
#include "verbena/cosim/cli/command_line.hpp"
#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/platform/platform.hpp"

int sc_main(int argc, char** argv) {
  using namespace verbena;
  std::optional<MyNic> nic;
  return cli::run_command_line(argc, argv, [&](platform::Platform& platform) {
    const formats::NodeIndex node =
        formats::NodeNames(platform.topology()).node("h1", {platform.scenario().input});
    nic.emplace("my_nic", platform.replace(node), platform.topology()[node].guid);
    platform.plug_function(node, nic->function.registers, nic->function.dma);
  });
}
