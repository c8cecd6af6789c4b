verbena_layer(cat SOURCES offload_socket.cpp relay.cpp SEES verbena::driver USES fmt::fmt)
verbena_program(verbena-cat SOURCES main.cpp USES verbena::cat CLI11::CLI11 fmt::fmt)
