verbena_layer(link
  SOURCES cabling.cpp crc.cpp port.cpp port_registers.cpp port_training.cpp serialize.cpp
  SEES verbena::sim verbena::blocks
  USES PkgConfig::isal)
