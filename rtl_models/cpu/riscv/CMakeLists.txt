verbena_layer(riscv
  SOURCES core.cpp core_debug.cpp elf_file.cpp hart.cpp hart_privileged.cpp hart_threaded.cpp
          instruction.cpp memory.cpp post_mortem.cpp
  SEES verbena::cpu
  USES fmt::fmt PkgConfig::elfutils)
# Each instruction jumps to one of many short functions, which run faster within one cache line.
target_compile_options(verbena_riscv PRIVATE -falign-functions=64)
