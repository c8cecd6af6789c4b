verbena_layer(cli
  SOURCES progress_bar.cpp run_command.cpp topo_command.cpp
  USES verbena::platform fmt::fmt)

verbena_program(verbena SOURCES main.cpp USES verbena::cli verbena::input CLI11::CLI11)
target_compile_definitions(verbena PRIVATE VERBENA_VERSION="${PROJECT_VERSION}")
