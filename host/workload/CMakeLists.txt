verbena_layer(workload
  SOURCES application.cpp collective_plan.cpp collective_program.cpp connection_matrix.cpp
          exchange_plans.cpp goal_schedule.cpp message_matcher.cpp pairing.cpp rail_layout.cpp
          sink.cpp size_distribution.cpp tree_plan.cpp
  SEES verbena::wire)
