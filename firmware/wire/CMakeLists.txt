verbena_layer(wire)
