verbena_layer(driver
  SOURCES device_files.cpp device_state.cpp file.cpp mad_layer.cpp rmpp.cpp sysfs.cpp
  SEES verbena::wire
  USES fmt::fmt)
