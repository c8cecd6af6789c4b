verbena_test(formats
  SOURCES generators_test.cpp node_names_test.cpp routes_reader_test.cpp scenario_test.cpp
          topology_test.cpp
  USES verbena::formats)
verbena_test(schedule SOURCES schedule_test.cpp USES verbena::formats)
