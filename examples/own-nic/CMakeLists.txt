# Copy this folder anywhere, then:
#   cmake -B build -DCMAKE_PREFIX_PATH=WHERE_VERBENA_IS_INSTALLED && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(OwnNic LANGUAGES CXX)

find_package(Verbena 0.1 REQUIRED COMPONENTS cli)

add_executable(own-nic main.cpp my_function.cpp my_nic.cpp ud_engine.cpp)
target_link_libraries(own-nic PRIVATE Verbena::cli)
