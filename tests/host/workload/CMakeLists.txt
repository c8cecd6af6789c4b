verbena_test(traffic SOURCES traffic_test.cpp USES verbena::workload)
