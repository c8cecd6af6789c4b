// A `verbena` in which a switch of our own takes the place of the node "mine".

#include <optional>

#include "my_switch.hpp"
#include "verbena/cosim/cli/command_line.hpp"
#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/platform/platform.hpp"

int sc_main(int argc, char** argv) {
  using namespace verbena;
  std::optional<MySwitch> my_switch;
  return cli::run_command_line(argc, argv, [&](platform::Platform& platform) {
    const formats::NodeIndex node =
        formats::NodeNames(platform.topology()).node("mine", {platform.scenario().input});
    my_switch.emplace("my_switch", platform.replace(node));
    platform.set_agent(node, my_switch->agent());
  });
}
