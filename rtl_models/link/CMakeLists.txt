verbena_layer(link
  SOURCES cabling.cpp crc.cpp noise.cpp port.cpp port_counters.cpp port_errors.cpp port_lifetime.cpp
          port_load.cpp port_partitions.cpp port_registers.cpp port_training.cpp serialize.cpp
  SEES verbena::sim verbena::blocks
  USES PkgConfig::isal)
