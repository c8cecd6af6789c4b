verbena_layer(analysis
  SOURCES congestion_watch.cpp fault_meter.cpp find_congestion.cpp find_credit_limits.cpp
          find_deadlock.cpp find_lane_faults.cpp find_losses.cpp find_outages.cpp
          find_reordering.cpp find_route_faults.cpp flow_meter.cpp job_findings.cpp job_meter.cpp
          link_bound.cpp port_meter.cpp port_tables.cpp rank_timeline.cpp route_probe.cpp
          route_walker.cpp settle_watch.cpp share_predictor.cpp vl_shares.cpp wait_snapshot.cpp
  SEES verbena::flows
  USES fmt::fmt)
