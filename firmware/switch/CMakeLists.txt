verbena_layer(switch_firmware
  SOURCES adaptive_agent.cpp marking_agent.cpp switch_firmware.cpp
  SEES verbena::agents)
