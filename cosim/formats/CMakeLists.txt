# The program carries the hardware profiles, and users get copies to start from.
foreach(name qdr fdr edr hdr ndr xdr)
  file(READ profiles/${name}.toml ${name})
  configure_file(profiles/${name}.toml ${PROJECT_BINARY_DIR}/share/verbena/profiles/${name}.toml COPYONLY)
endforeach()
set(profile_texts ${CMAKE_CURRENT_BINARY_DIR}/profile_texts.cpp)
configure_file(profile_texts.cpp.in ${profile_texts} @ONLY)
set_source_files_properties(${profile_texts} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

verbena_layer(formats
  SOURCES adaptive_reader.cpp bus_reader.cpp cable_reader.cpp
          congestion_reader.cpp dumped_rates.cpp fault_reader.cpp firmware_reader.cpp
          generator_parts.cpp
          generators.cpp goal_graph_builder.cpp goal_reader.cpp hardware_reader.cpp host_list.cpp
          job_reader.cpp label_table.cpp link_info_line.cpp link_info_reader.cpp
          matrix_reader.cpp net_file_reader.cpp node_name_map_reader.cpp node_names.cpp
          offload_reader.cpp opensm_reader.cpp other_formats.cpp port_list_reader.cpp quantities.cpp
          rail_generator.cpp routes_reader.cpp rtl_reader.cpp
          scenario.cpp scenario_traffic.cpp schedule_reader.cpp
          schedule_scanner.cpp servers.cpp settings.cpp settings_toml.cpp size_cdf_reader.cpp
          subnet_list_reader.cpp
          topology.cpp topology_builder.cpp topology_reader.cpp topology_writer.cpp
          torus_generator.cpp ${profile_texts}
  SEES verbena::wire verbena::text verbena::sm verbena::workload
  USES verbena::qos fmt::fmt PkgConfig::toml)
