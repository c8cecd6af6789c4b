verbena_layer(riscv
  SOURCES elf_file.cpp hart.cpp hart_privileged.cpp instruction.cpp memory.cpp post_mortem.cpp
          riscv_cpu.cpp
  SEES verbena::cpu
  USES fmt::fmt PkgConfig::elfutils)
