verbena_layer(replay
  SOURCES entry_queue.cpp recorded_outputs.cpp recorded_setup.cpp recorder.cpp recording_file.cpp
          recording_format.cpp replay.cpp version_1.cpp
  SEES verbena::server
  USES verbena::control fmt::fmt PkgConfig::isal)
