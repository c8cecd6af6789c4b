verbena_layer(trace
  SOURCES capture.cpp firmware_trace.cpp
  SEES verbena::platform
  USES fmt::fmt PkgConfig::pcap PkgConfig::umad)
