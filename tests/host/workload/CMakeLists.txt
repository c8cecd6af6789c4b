verbena_test(traffic SOURCES collective_test.cpp traffic_test.cpp USES verbena::workload)
