verbena_layer(nic_firmware
  SOURCES command_queue.cpp connection_events.cpp limiter.cpp nic_firmware.cpp offload_request.cpp
          pacing_agent.cpp qp_transitions.cpp rate_algorithms.cpp tcp_engine.cpp
  SEES verbena::agents)
