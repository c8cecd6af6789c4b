verbena_layer(text SOURCES file_shelf.cpp spelling.cpp text.cpp text_file.cpp USES fmt::fmt)
