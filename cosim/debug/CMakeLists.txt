verbena_layer(debug
  SOURCES checkpoints.cpp gdb_hub.cpp gdb_requests.cpp gdb_server.cpp gdb_socket.cpp gdb_stub.cpp
          monitor.cpp open_files.cpp packet.cpp time_travel.cpp
  SEES verbena::session
  USES verbena::control fmt::fmt)
