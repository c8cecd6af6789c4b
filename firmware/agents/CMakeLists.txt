verbena_layer(agents
  SOURCES directed_route.cpp host_channel.cpp mailbox.cpp node_firmware.cpp port_info.cpp
          port_tables.cpp ports.cpp subnet_agent.cpp
  SEES verbena::hal)
