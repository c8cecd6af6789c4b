verbena_layer(tcp
  SOURCES card/card.cpp
          card/data_placement.cpp
          card/firmware_window.cpp
          card/host_link.cpp
          connection.cpp
          connection_congestion.cpp
          connection_input.cpp
          connection_output.cpp
          fragments.cpp
          segment.cpp
          tcp_engine.cpp
          uplink/ethernet_uplink.cpp
          uplink/impaired_uplink.cpp
          uplink/stalling_uplink.cpp
  SEES verbena::sim verbena::blocks verbena::regs verbena::pcie)
