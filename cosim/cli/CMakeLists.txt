verbena_layer(cli
  SOURCES ctl_command.cpp exec_command.cpp outputs.cpp progress_bar.cpp qos_command.cpp
          replay_command.cpp run_command.cpp topo_command.cpp up_command.cpp
  USES verbena::debug verbena::live verbena::qos verbena::qos_tools fmt::fmt)

verbena_program(verbena SOURCES main.cpp USES verbena::cli verbena::input CLI11::CLI11)
target_compile_definitions(verbena PRIVATE VERBENA_VERSION="${PROJECT_VERSION}")
add_dependencies(verbena verbena_preload)
