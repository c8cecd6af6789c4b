verbena_test(models SOURCES blocks_test.cpp sim_test.cpp USES verbena::link)
