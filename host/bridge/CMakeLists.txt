verbena_layer(bridge
  SOURCES channel.cpp fabric_address.cpp message.cpp sysfs_folder.cpp
  SEES verbena::wire PkgConfig::zmq)
verbena_load_into_programs(verbena_bridge)
