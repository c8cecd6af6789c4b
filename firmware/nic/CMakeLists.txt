verbena_layer(nic_firmware
  SOURCES command_queue.cpp nic_firmware.cpp qp_transitions.cpp
  SEES verbena::agents)
