verbena_layer(riscv
  SOURCES clint.cpp core.cpp core_bus.cpp core_debug.cpp elf_file.cpp hart.cpp hart_csrs.cpp
          hart_privileged.cpp hart_threaded.cpp instruction.cpp memory.cpp plic.cpp pmp.cpp
          post_mortem.cpp triggers.cpp uart.cpp
  SEES verbena::cpu
  USES fmt::fmt PkgConfig::elfutils)
# Each instruction jumps to one of many short functions, which run faster within one cache line.
target_compile_options(verbena_riscv PRIVATE -falign-functions=64)
