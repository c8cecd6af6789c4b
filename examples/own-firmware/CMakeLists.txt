# Copy this folder anywhere, then:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_VERBENA_IS_INSTALLED && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(OwnFirmware LANGUAGES CXX)

find_package(Verbena 0.1 REQUIRED)

# Each makes NAME.so and NAME.elf.
verbena_firmware(my_switch SOURCES my_switch.cpp OPTIONS -Wall -Wextra)
verbena_firmware(my_nic SOURCES my_nic.cpp OPTIONS -Wall -Wextra)
