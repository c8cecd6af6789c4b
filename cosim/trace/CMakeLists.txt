verbena_layer(trace
  SOURCES bus_trace.cpp capture.cpp console.cpp firmware_trace.cpp lcov_file.cpp node_trace.cpp
          trace_file.cpp
  SEES verbena::platform
  USES fmt::fmt PkgConfig::pcap PkgConfig::umad)
