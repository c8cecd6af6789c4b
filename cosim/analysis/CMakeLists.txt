verbena_layer(analysis
  SOURCES audit/audit.cpp audit/crossed_rails.cpp audit/faults.cpp audit/permutations.cpp
          audit/route_census.cpp audit/route_faults.cpp audit/routes.cpp audit/separate_subnets.cpp
          audit/slow_links.cpp audit/thin_uplinks.cpp audit/tiers.cpp
          congestion_watch.cpp fault_meter.cpp find_congestion.cpp find_credit_limits.cpp
          find_deadlock.cpp find_lane_faults.cpp find_losses.cpp find_outages.cpp
          find_reordering.cpp find_route_faults.cpp flow_meter.cpp job_findings.cpp job_meter.cpp
          link_bound.cpp port_meter.cpp port_tables.cpp rank_timeline.cpp root_causes.cpp
          route_probe.cpp route_walker.cpp settle_watch.cpp share_predictor.cpp vl_shares.cpp
          wait_snapshot.cpp
  SEES verbena::flows
  USES fmt::fmt nlohmann_json::nlohmann_json)
