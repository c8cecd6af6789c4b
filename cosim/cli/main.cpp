#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>

#include "verbena/cosim/cli/commands.hpp"
#include "verbena/host/input/input_error.hpp"

namespace verbena::cli {
namespace {

void add_input(CLI::App& command, InputArguments& arguments) {
  command
      .add_option("INPUT", arguments.input,
                  "A scenario (.toml), a topology file, or a generator such as star:hosts=8")
      ->required();
  command.add_option("--set", arguments.overrides, "Sets a scenario key")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_run(CLI::App& app, ExitStatus& status) {
  const auto arguments = std::make_shared<RunArguments>();
  CLI::App& command = *app.add_subcommand("run", "Brings a fabric up and runs its flows");
  add_input(command, *arguments);
  command.add_option("--out", arguments->out, "Where results.json and captures go")
      ->type_name("DIR");
  command.add_option("--capture", arguments->captures, "Writes a port's packets to a pcap file")
      ->type_name("NODE:PORT")
      ->allow_extra_args(false);
  command.callback([arguments, &status] { status = run(*arguments); });
}

void add_topo(CLI::App& app, ExitStatus& status) {
  const auto arguments = std::make_shared<TopoArguments>();
  CLI::App& command = *app.add_subcommand("topo", "Checks, summarises or converts a topology");
  add_input(command, *arguments);
  command.add_flag("--json", arguments->json, "Prints the summary as JSON");
  CLI::Option* write =
      command.add_option("--write", arguments->write, "Writes it as ibnetdiscover would")
          ->type_name("[FILE]")
          ->expected(0, 1);
  command.callback([arguments, write, &status] {
    if (write->count() > 0 && arguments->write.value_or("").empty()) {
      arguments->write = "-";
    }
    status = topo(*arguments);
  });
}

ExitStatus dispatch(int argc, char** argv) {
  CLI::App app("A virtual platform for InfiniBand fabrics.", "verbena");
  app.set_version_flag("--version", "verbena " VERBENA_VERSION);
  app.require_subcommand(1);
  ExitStatus status = ExitStatus::kSuccess;
  add_run(app, status);
  add_topo(app, status);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::kSuccess : ExitStatus::kBadInput;
  }
  return status;
}

}  // namespace
}  // namespace verbena::cli

// The SystemC library refers to this name. Calling it directly spares the library's banner.
extern "C" int sc_main(int argc, char** argv) {
  using verbena::cli::ExitStatus;
  try {
    return static_cast<int>(verbena::cli::dispatch(argc, argv));
  } catch (const verbena::InputError& error) {
    std::cerr << error.what() << '\n';
    return static_cast<int>(ExitStatus::kBadInput);
  } catch (const std::exception& error) {
    std::cerr << "verbena: " << error.what() << '\n';
    return static_cast<int>(ExitStatus::kFailure);
  }
}

int main(int argc, char** argv) {
  return sc_main(argc, argv);
}
