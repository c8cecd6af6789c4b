# The simulator's end of the bridge. The programs' end, host/bridge, is the layer `bridge`.
verbena_layer(server
  SOURCES clock_holds.cpp fabric_folder.cpp live_program_io.cpp machine.cpp program.cpp
          program_environment.cpp program_memory.cpp programs.cpp ring_server.cpp router.cpp
          server.cpp subnet_up.cpp
  SEES verbena::session verbena::bridge verbena::process
  USES fmt::fmt)
