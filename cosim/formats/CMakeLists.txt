verbena_layer(formats
  SOURCES adaptive_reader.cpp blocks_reader.cpp bus_reader.cpp congestion_reader.cpp
          fault_reader.cpp firmware_reader.cpp generators.cpp host_list.cpp opensm_reader.cpp
          net_file_reader.cpp node_names.cpp offload_reader.cpp port_list_reader.cpp quantities.cpp
          routes_reader.cpp scenario.cpp scenario_traffic.cpp settings.cpp settings_toml.cpp
          topology.cpp topology_builder.cpp topology_reader.cpp topology_writer.cpp
  SEES verbena::wire verbena::text verbena::sm verbena::workload
  USES verbena::qos fmt::fmt PkgConfig::toml)
