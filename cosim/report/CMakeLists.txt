verbena_layer(report
  SOURCES latency_histogram.cpp output_file.cpp quoting.cpp results_json.cpp summary.cpp wording.cpp
  SEES verbena::formats
  USES fmt::fmt nlohmann_json::nlohmann_json)
