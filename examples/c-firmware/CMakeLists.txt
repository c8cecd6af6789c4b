# Copy this folder anywhere, then:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_VERBENA_IS_INSTALLED && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(CFirmware LANGUAGES C)

find_package(Verbena 0.1 REQUIRED)

# It has a main() of its own, so there is only c_switch.elf, for the RISC-V core.
verbena_firmware(c_switch SOURCES console.c link_guard.c main.c scheduler.c trap_entry.S
                 OPTIONS -Wall -Wextra)
