# Copy this folder anywhere. Then use a Verbena that is installed:
#   cmake -B build -DCMAKE_PREFIX_PATH=WHERE_VERBENA_IS_INSTALLED && cmake --build build
# or build one along with it:
#   cmake -B build -DVERBENA_GIT=URL_OF_VERBENA && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(OwnModule LANGUAGES CXX)

if(VERBENA_GIT)
  include(FetchContent)
  FetchContent_Declare(Verbena GIT_REPOSITORY ${VERBENA_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(Verbena)
else()
  find_package(Verbena 0.1 REQUIRED COMPONENTS simulator cli)
endif()

# An RC adapter on Verbena's link layer.
add_executable(echo-adapter echo_main.cpp echo_adapter.cpp pingpong_listener.cpp)
target_link_libraries(echo-adapter PRIVATE Verbena::cli)

# A clocked adapter with a link layer of its own.
add_executable(own-module main.cpp my_adapter.cpp my_agent.cpp)
target_link_libraries(own-module PRIVATE Verbena::simulator)
