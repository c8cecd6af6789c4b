# Copy this folder anywhere, then:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_VERBENA_IS_INSTALLED && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(OwnPeripheral LANGUAGES CXX)

find_package(Verbena 0.1 REQUIRED)

verbena_firmware(metering_switch SOURCES metering_switch.cpp REGISTERS sl_meter.toml
                 OPTIONS -Wall -Wextra)
