# Copy this folder anywhere, then:
#   cmake -B build -DCMAKE_PREFIX_PATH=WHERE_VERBENA_IS_INSTALLED && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(OwnSwitch LANGUAGES CXX)

find_package(Verbena 0.1 REQUIRED COMPONENTS cli)

add_executable(own-switch main.cpp my_switch.cpp my_switch_agent.cpp)
target_link_libraries(own-switch PRIVATE Verbena::cli)
