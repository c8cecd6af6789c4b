verbena_layer(formats SEES verbena::wire verbena::input verbena::sm verbena::traffic)
