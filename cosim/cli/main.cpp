#include "verbena/cosim/cli/command_line.hpp"

// The SystemC library refers to this name. Calling it directly spares the library's banner.
extern "C" int sc_main(int argc, char** argv) {
  return verbena::cli::run_command_line(argc, argv, [](verbena::platform::Platform&) {});
}

int main(int argc, char** argv) {
  return sc_main(argc, argv);
}
