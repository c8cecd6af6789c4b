verbena_layer(cli
  SOURCES audit_command.cpp
          command_line.cpp ctl_command.cpp exec_command.cpp mpi_launcher.cpp mpirun_command.cpp
          outputs.cpp program_check.cpp progress_bar.cpp qos_command.cpp replay_command.cpp
          run_command.cpp self_description.cpp sweep_command.cpp topo_command.cpp up_command.cpp
  USES verbena::debug verbena::live verbena::qos verbena::qos_tools verbena::sweep CLI11::CLI11
       fmt::fmt nlohmann_json::nlohmann_json PkgConfig::elfutils)
target_compile_definitions(verbena_cli PRIVATE VERBENA_VERSION="${PROJECT_VERSION}")

verbena_program(verbena SOURCES main.cpp USES verbena::cli)
add_dependencies(verbena verbena_preload)

configure_file(verbena-rsh.sh ${PROJECT_BINARY_DIR}/lib/verbena/verbena-rsh COPYONLY)
set(share ${PROJECT_BINARY_DIR}/share)
configure_file(completion.sh ${share}/bash-completion/completions/verbena COPYONLY)
file(MAKE_DIRECTORY ${share}/man/man1)
add_custom_command(TARGET verbena POST_BUILD COMMAND verbena man-page > ${share}/man/man1/verbena.1
                   BYPRODUCTS ${share}/man/man1/verbena.1)
