verbena_layer(debug
  SOURCES gdb_server.cpp gdb_socket.cpp gdb_stub.cpp monitor.cpp packet.cpp
  SEES verbena::session
  USES verbena::control fmt::fmt)
