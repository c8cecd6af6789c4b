verbena_layer(cpu SOURCES cpu.cpp native_cpu.cpp SEES verbena::sim verbena::hal USES fmt::fmt)
