verbena_layer(hal SEES verbena::regs)
