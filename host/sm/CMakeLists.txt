verbena_layer(sm SEES verbena::wire verbena::input)
