find_package(Boost REQUIRED)
verbena_layer(sweep
  SOURCES axis_numbers.cpp launchers.cpp plan.cpp point_inputs.cpp started_plans.cpp summary.cpp
          sweep_folder.cpp tables.cpp
  SEES verbena::text
  USES verbena::platform verbena::process verbena::replay
       Boost::headers fmt::fmt nlohmann_json::nlohmann_json)
