# Copy this folder anywhere, then:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_VERBENA_IS_INSTALLED && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(OwnDriver LANGUAGES C)

find_package(Verbena 0.1 REQUIRED)

add_executable(own-driver function.c main.c management.c pingpong.c queue.c tcp.c uplink.c verbs.c)
target_compile_features(own-driver PRIVATE c_std_11)
target_compile_options(own-driver PRIVATE -Wall -Wextra)
target_link_libraries(own-driver PRIVATE Verbena::device)
