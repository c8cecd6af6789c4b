verbena_layer(live
  SOURCES child_process.cpp clock_holds.cpp control.cpp program.cpp program_memory.cpp fabric_folder.cpp ibsim_console.cpp ibsim_reports.cpp
          inspection.cpp ipc_endpoint.cpp live_fabric.cpp opensm.cpp pacer.cpp program_environment.cpp
          entry_queue.cpp recorded_outputs.cpp recorded_setup.cpp recorder.cpp recording_file.cpp
          recording_format.cpp replay.cpp
          programs.cpp server.cpp signals.cpp subnet_watch.cpp tap_device.cpp tcb_control.cpp tcp_endpoint.cpp
  SEES verbena::session verbena::bridge
  USES verbena::qos fmt::fmt nlohmann_json::nlohmann_json PkgConfig::isal)
