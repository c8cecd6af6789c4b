verbena_layer(workload
  SOURCES application.cpp connection_matrix.cpp
          goal_schedule.cpp message_matcher.cpp pairing.cpp
          sink.cpp
  SEES verbena::wire)
