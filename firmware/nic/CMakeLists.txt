verbena_layer(nic_firmware SOURCES nic_firmware.cpp SEES verbena::agents)
