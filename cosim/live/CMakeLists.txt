verbena_layer(live
  SOURCES engine_advice.cpp live_fabric.cpp opensm.cpp subnet_watch.cpp tap_device.cpp
          wall_clock_pacer.cpp
  SEES verbena::control verbena::replay
  USES verbena::qos fmt::fmt)
