verbena_layer(traffic SEES verbena::wire)
