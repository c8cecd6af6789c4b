verbena_layer(input SOURCES spelling.cpp text.cpp text_file.cpp USES fmt::fmt)
