verbena_layer(switch SOURCES adaptive_router.cpp switch_chip.cpp SEES verbena::chip)
