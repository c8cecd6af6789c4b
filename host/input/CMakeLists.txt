verbena_layer(input)
