find_package(Boost REQUIRED)
verbena_layer(sweep
  SOURCES launchers.cpp plan.cpp summary.cpp sweep_folder.cpp tables.cpp
  SEES verbena::input
  USES verbena::live Boost::headers fmt::fmt nlohmann_json::nlohmann_json)
