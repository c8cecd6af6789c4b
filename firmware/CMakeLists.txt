include(${PROJECT_SOURCE_DIR}/cmake/Firmware.cmake)

# All of this also compiles for a bare core: no heap, exceptions or RTTI, and of the standard
# library only <algorithm>, <array>, <bit>, <cstdint>, <optional>, <span> and what they include.
# Line tables let a crash say where it was.
add_compile_options(${VERBENA_FIRMWARE_FLAGS} $<$<CONFIG:Release>:-g1>)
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
add_subdirectory(riscv) # last: it compiles the layers above again
