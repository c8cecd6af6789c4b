cmake_minimum_required(VERSION 3.25)
project(Verbena VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  # An unoptimised simulator is of little use. The build type may be another project's to choose.
  add_compile_options(-O2 -DNDEBUG)
endif()
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()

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

include(cmake/Simulator.cmake)
include(cmake/Install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
else()
  include(cmake/Subproject.cmake)
endif()

if(VERBENA_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
