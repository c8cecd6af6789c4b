verbena_test(input SOURCES input_test.cpp USES verbena::text)
