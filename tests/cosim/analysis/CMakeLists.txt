verbena_test(analysis SOURCES share_predictor_test.cpp USES verbena::analysis)
