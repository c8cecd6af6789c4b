verbena_layer(workload SOURCES application.cpp pairing.cpp sink.cpp SEES verbena::wire)
