verbena_layer(qos
  SOURCES cc_conf.cpp manager_files.cpp opensm_conf.cpp partitions_reader.cpp policy_blocks.cpp
          policy_keys.cpp policy_names.cpp policy_reader.cpp statement.cpp ulp_rules.cpp
  SEES verbena::text verbena::sm
  USES fmt::fmt)
