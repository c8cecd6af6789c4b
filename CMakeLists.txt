cmake_minimum_required(VERSION 3.25)
project(Verbena VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

option(VERBENA_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_custom_target(generated) # what the linters need
add_custom_target(programs) # what users run

add_subdirectory(firmware)
add_subdirectory(rtl_models)
add_subdirectory(host)
add_subdirectory(cosim)
add_subdirectory(tb)

include(cmake/Install.cmake)

if(VERBENA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
