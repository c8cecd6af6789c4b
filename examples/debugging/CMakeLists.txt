cmake_minimum_required(VERSION 3.25)
project(counting_switch CXX)

find_package(Verbena REQUIRED)
verbena_firmware(counting_switch SOURCES counting_switch.cpp)
