verbena_layer(nic_firmware
  SOURCES command_queue.cpp connection_events.cpp nic_firmware.cpp offload_request.cpp
          qp_transitions.cpp tcp_engine.cpp
  SEES verbena::agents)
