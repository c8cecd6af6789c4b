verbena_layer(riscv
  SOURCES core.cpp core_debug.cpp elf_file.cpp hart.cpp hart_privileged.cpp hart_threaded.cpp
          instruction.cpp memory.cpp post_mortem.cpp
  SEES verbena::cpu
  USES fmt::fmt PkgConfig::elfutils)
