verbena_layer(process SOURCES child_process.cpp signals.cpp usable_cores.cpp)
