# A user's project, which test_own_firmware.py builds against an installed Verbena.
cmake_minimum_required(VERSION 3.25)
project(TestImages LANGUAGES CXX)

add_subdirectory(own-firmware) # the test copies the example here

find_package(Verbena REQUIRED)
verbena_firmware(faulty SOURCES faulty.cpp)
verbena_firmware(restless SOURCES restless.cpp)
verbena_firmware(sanitized SOURCES faulty.cpp SANITIZE)
verbena_firmware(greedy SOURCES faulty.cpp STACK 262144)
set_target_properties(sanitized greedy greedy_native PROPERTIES EXCLUDE_FROM_ALL ON)
