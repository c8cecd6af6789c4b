verbena_layer(bridge
  SOURCES channel.cpp dealer.cpp dma.cpp fabric_address.cpp message.cpp message_ring.cpp
          process_memory.cpp ring_link.cpp sysfs_folder.cpp
  SEES verbena::wire PkgConfig::zmq)
verbena_load_into_programs(verbena_bridge)
