# A user's project, which tests/support/firmware.py builds against an installed Verbena.
cmake_minimum_required(VERSION 3.25)
project(TestImages LANGUAGES C CXX)

# The test copies the examples here.
add_subdirectory(own-firmware)
add_subdirectory(c-firmware)

find_package(Verbena REQUIRED)
verbena_firmware(faulty SOURCES faulty.cpp)
verbena_firmware(restless SOURCES restless.cpp)
verbena_firmware(showcase SOURCES showcase.cpp checksum.c)
verbena_firmware(sanitized SOURCES faulty.cpp SANITIZE)
verbena_firmware(greedy SOURCES faulty.cpp STACK 262144)
