verbena_test(rings SOURCES message_ring_test.cpp USES verbena::bridge)
