verbena_test(driver SOURCES arp_test.cpp cm_test.cpp mad_layer_test.cpp USES verbena::driver)
