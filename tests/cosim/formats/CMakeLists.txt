verbena_test(formats SOURCES scenario_test.cpp topology_test.cpp USES verbena::formats)
verbena_test(schedule SOURCES schedule_test.cpp USES verbena::formats)
