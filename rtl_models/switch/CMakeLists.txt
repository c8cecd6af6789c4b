verbena_layer(switch SOURCES adaptive_router.cpp marker.cpp switch_chip.cpp SEES verbena::chip)
