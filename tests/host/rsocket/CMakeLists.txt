verbena_test(rsocket SOURCES protocol_test.cpp USES verbena::rsocket_protocol)
