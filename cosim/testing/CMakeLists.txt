verbena_layer(testing
  SOURCES firmware_bench.cpp firmware_test.cpp
  SEES verbena::session
  USES fmt::fmt)
