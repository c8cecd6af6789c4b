verbena_test(process SOURCES usable_cores_test.cpp USES verbena::process)
