verbena_layer(tools SOURCES offload_socket.cpp relay.cpp SEES verbena::driver USES fmt::fmt)
verbena_program(verbena-cat SOURCES main.cpp USES verbena::tools CLI11::CLI11 fmt::fmt)
