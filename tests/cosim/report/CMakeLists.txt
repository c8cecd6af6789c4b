verbena_test(report SOURCES latency_histogram_test.cpp USES verbena::report)
