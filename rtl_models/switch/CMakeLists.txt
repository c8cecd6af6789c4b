verbena_layer(switch SOURCES switch_chip.cpp SEES verbena::chip)
