verbena_test(platform SOURCES agent_test.cpp random_fabric_test.cpp USES verbena::platform fmt::fmt)
