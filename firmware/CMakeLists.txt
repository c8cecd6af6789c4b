include(${PROJECT_SOURCE_DIR}/cmake/Firmware.cmake)

# All of this also compiles for a bare core: no heap, exceptions or RTTI, and of the standard
# library only <algorithm>, <array>, <bit>, <cstdint>, <optional>, <span> and what they include.
# Line tables let a crash say where it was.
add_compile_options(${VERBENA_FIRMWARE_FLAGS} ${VERBENA_FIRMWARE_CXX_FLAGS} $<$<CONFIG:Release>:-g1>)
# Users link it into shared objects.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
# These compile quickly, and each source opens its attribute's namespace.
set(CMAKE_UNITY_BUILD OFF)

add_subdirectory(wire)
add_subdirectory(regs)
add_subdirectory(hal)
add_subdirectory(agents)
add_subdirectory(switch)
add_subdirectory(nic)

# What native/ and riscv/ compile again: each layer's sources as FOLDER/NAME, and its headers.
set(layer_sources)
set(layer_objects)
set(layer_includes ${PROJECT_BINARY_DIR}/generated/regs)
get_directory_property(layer_folders SUBDIRECTORIES)
foreach(folder IN LISTS layer_folders)
  get_directory_property(layers DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  list(FILTER layers INCLUDE REGEX "^verbena_")
  foreach(layer IN LISTS layers)
    string(REPLACE verbena_ ${PROJECT_BINARY_DIR}/include/ root ${layer})
    list(APPEND layer_includes ${root})
    get_target_property(own ${layer} SOURCES)
    if(own)
      cmake_path(GET folder FILENAME name)
      list(TRANSFORM own PREPEND ${name}/)
      list(APPEND layer_sources ${own})
      list(APPEND layer_objects $<TARGET_OBJECTS:${layer}>)
    endif()
  endforeach()
endforeach()
set(output ${PROJECT_BINARY_DIR}/lib/verbena/firmware)
file(MAKE_DIRECTORY ${output})

add_subdirectory(native)
add_subdirectory(riscv)
