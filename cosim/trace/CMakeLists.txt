verbena_layer(trace
  SOURCES bus_trace.cpp capture.cpp firmware_trace.cpp node_trace.cpp trace_file.cpp
  SEES verbena::platform
  USES fmt::fmt PkgConfig::pcap PkgConfig::umad)
