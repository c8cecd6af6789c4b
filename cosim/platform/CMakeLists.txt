verbena_layer(platform
  SOURCES builtin_manager.cpp capture.cpp faults.cpp find_deadlock.cpp find_lane_faults.cpp
          find_route_faults.cpp flows.cpp group_joins.cpp hosts.cpp manager_port.cpp platform.cpp
          port_meter.cpp rtl_blocks.cpp session.cpp
  SEES verbena::report verbena::switch verbena::nic verbena::cpu verbena::driver
  USES verbena::switch_firmware verbena::nic_firmware fmt::fmt PkgConfig::pcap)
