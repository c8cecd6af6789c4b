verbena_layer(agents
  SOURCES congestion_agent.cpp
          directed_route.cpp host_channel.cpp m_key.cpp mailbox.cpp node_firmware.cpp
          performance_agent.cpp port_info.cpp port_tables.cpp ports.cpp subnet_agent.cpp traps.cpp
  SEES verbena::hal)
