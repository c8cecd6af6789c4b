verbena_layer(platform
  SOURCES adaptive_service.cpp builtin_manager.cpp cores.cpp faults.cpp hosts.cpp manager_port.cpp
          module_firmware.cpp partitioning.cpp peripheral_registers.cpp platform.cpp
          root_complex.cpp rtl_blocks.cpp rtl_libraries.cpp
  SEES verbena::report verbena::switch verbena::nic verbena::cpu verbena::riscv verbena::driver
       verbena::agents
  USES verbena::switch_firmware verbena::nic_firmware verbena::peripheral verbena::process
       fmt::fmt nlohmann_json::nlohmann_json)
# It derives from the firmware's classes, which have no RTTI.
set_source_files_properties(module_firmware.cpp PROPERTIES COMPILE_OPTIONS -fno-rtti)
