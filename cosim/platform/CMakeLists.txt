verbena_layer(platform
  SOURCES builtin_manager.cpp cores.cpp faults.cpp hosts.cpp manager_port.cpp platform.cpp
          register_names.cpp rtl_blocks.cpp
  SEES verbena::report verbena::switch verbena::nic verbena::cpu verbena::riscv verbena::driver
  USES verbena::switch_firmware verbena::nic_firmware fmt::fmt)
