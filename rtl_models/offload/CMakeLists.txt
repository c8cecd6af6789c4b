verbena_layer(offload
  SOURCES card/card.cpp
          card/data_placement.cpp
          card/firmware_window.cpp
          card/host_link.cpp
          tcp/connection.cpp
          tcp/connection_congestion.cpp
          tcp/connection_input.cpp
          tcp/connection_output.cpp
          tcp/fragments.cpp
          tcp/segment.cpp
          tcp/tcp_engine.cpp
          uplink/ethernet_uplink.cpp
          uplink/impaired_uplink.cpp
  SEES verbena::sim verbena::blocks verbena::regs)
