verbena_layer(hal SOURCES timer.cpp SEES verbena::regs)
