verbena_layer(link
  SOURCES cabling.cpp counters.cpp egress.cpp head_of_queue_timer.cpp ingress.cpp lane_counters.cpp noise.cpp phy.cpp
          port.cpp
  SEES verbena::sim verbena::blocks)
