verbena_layer(cpu SOURCES native_cpu.cpp SEES verbena::sim verbena::hal USES fmt::fmt)
