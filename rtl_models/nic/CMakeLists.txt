verbena_layer(nic SOURCES nic_chip.cpp receive_engine.cpp send_engine.cpp SEES verbena::chip)
