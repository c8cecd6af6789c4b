verbena_layer(control
  SOURCES control.cpp host_inspection.cpp ibsim_console.cpp ibsim_reports.cpp inspection.cpp
          tcb_control.cpp
  SEES verbena::server
  USES fmt::fmt nlohmann_json::nlohmann_json)
