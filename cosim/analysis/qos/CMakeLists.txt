verbena_layer(qos_tools
  SOURCES apply.cpp arbitration.cpp check.cpp check_rules.cpp check_tables.cpp explain.cpp
          explanation_writer.cpp routes.cpp smp_port.cpp
  SEES verbena::session
  USES fmt::fmt nlohmann_json::nlohmann_json PkgConfig::umad)
