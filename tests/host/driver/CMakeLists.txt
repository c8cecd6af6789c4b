verbena_test(driver SOURCES mad_layer_test.cpp USES verbena::driver)
