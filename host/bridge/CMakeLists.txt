verbena_layer(bridge
  SOURCES channel.cpp curve_transport.cpp dma.cpp fabric_address.cpp ipc_transport.cpp message.cpp
          process_memory.cpp sysfs_folder.cpp zmtp.cpp
  SEES verbena::wire PkgConfig::zmq)
verbena_load_into_programs(verbena_bridge)
