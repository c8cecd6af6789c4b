# Copy this folder anywhere, then:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_VERBENA_IS_INSTALLED && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(OwnFirmware LANGUAGES CXX)

find_package(Verbena 0.1 REQUIRED OPTIONAL_COMPONENTS testing)

# Each makes NAME.so and NAME.elf.
verbena_firmware(my_switch SOURCES my_switch.cpp OPTIONS -Wall -Wextra)
verbena_firmware(my_nic SOURCES my_nic.cpp OPTIONS -Wall -Wextra)

# The tests link the simulator, which needs the -dev packages of docs/install.md.
if(TARGET Verbena::testing)
  enable_testing()
  verbena_firmware_test(my_switch_test FIRMWARE my_switch SOURCES tests/my_switch_test.cpp)
endif()
