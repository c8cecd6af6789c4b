verbena_layer(text
  SOURCES input_cache.cpp spelling.cpp terminal_log.cpp text.cpp text_file.cpp text_stream.cpp
  USES fmt::fmt)
