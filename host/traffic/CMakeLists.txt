verbena_layer(traffic SOURCES application.cpp pairing.cpp sink.cpp SEES verbena::wire)
