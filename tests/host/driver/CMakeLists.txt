verbena_test(driver SOURCES cm_test.cpp mad_layer_test.cpp USES verbena::driver)
