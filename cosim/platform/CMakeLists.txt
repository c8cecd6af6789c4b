verbena_layer(platform
  SOURCES builtin_manager.cpp capture.cpp congestion_watch.cpp cores.cpp faults.cpp fault_meter.cpp
          find_losses.cpp find_outages.cpp flows_results.cpp
          find_congestion.cpp find_deadlock.cpp find_lane_faults.cpp find_reordering.cpp
          find_route_faults.cpp firmware_trace.cpp flow_channel_iwarp.cpp flow_channel_tcp.cpp
          flow_meter.cpp flows.cpp flows_reach.cpp group_joins.cpp host_kinds.cpp hosts.cpp
          interface_joins.cpp manager_port.cpp path_queries.cpp platform.cpp port_meter.cpp
          register_names.cpp rtl_blocks.cpp session.cpp socket_flows.cpp socket_sender.cpp
          socket_setup.cpp vl_shares.cpp wait_snapshot.cpp
  SEES verbena::report verbena::switch verbena::nic verbena::offload verbena::cpu verbena::riscv verbena::driver
  USES verbena::switch_firmware verbena::nic_firmware fmt::fmt PkgConfig::pcap PkgConfig::umad)
