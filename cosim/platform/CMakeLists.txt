verbena_layer(platform
  SOURCES builtin_manager.cpp capture.cpp find_deadlock.cpp find_lane_faults.cpp
          find_route_faults.cpp flows.cpp platform.cpp port_meter.cpp run.cpp
  SEES verbena::report verbena::switch verbena::nic verbena::cpu
  USES verbena::switch_firmware verbena::nic_firmware fmt::fmt PkgConfig::pcap)
