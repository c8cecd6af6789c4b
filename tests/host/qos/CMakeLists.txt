verbena_test(qos SOURCES opensm_conf_test.cpp policy_test.cpp USES verbena::qos)
