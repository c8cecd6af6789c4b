verbena_layer(switch_firmware SOURCES switch_firmware.cpp SEES verbena::agents)
