verbena_layer(flows
  SOURCES channel_sender.cpp delivery_meter.cpp flow_channel_iwarp.cpp flow_channel_tcp.cpp
          flow_goal.cpp flows.cpp flows_reach.cpp flows_results.cpp group_joins.cpp host_kinds.cpp
          interface_joins.cpp job_progress.cpp job_run.cpp path_queries.cpp socket_flows.cpp
          socket_sender.cpp socket_setup.cpp stall_log.cpp
  SEES verbena::platform
  USES fmt::fmt)
