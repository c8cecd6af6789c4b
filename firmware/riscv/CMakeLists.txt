# The sources of every firmware layer as one library for the core, and an ELF image for each chip.

# The build folder's share/verbena/firmware has the sources as they are installed, through links.
# They are compiled by those relative names, so that a debugger finds them under any prefix.
set(share ${PROJECT_BINARY_DIR}/share/verbena)
file(MAKE_DIRECTORY ${share}/firmware/regs)
foreach(folder agents hal native nic riscv switch wire)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/firmware/${folder} ${share}/firmware/${folder} SYMBOLIC)
endforeach()
file(GLOB register_headers CONFIGURE_DEPENDS ../regs/*.hpp ../regs/*.h)
get_property(generated_headers GLOBAL PROPERTY VERBENA_GENERATED_HEADERS)
foreach(header IN LISTS register_headers generated_headers)
  cmake_path(GET header FILENAME name)
  file(CREATE_LINK ${header} ${share}/firmware/regs/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${share} ${CMAKE_CURRENT_BINARY_DIR}/verbena SYMBOLIC)
set_property(GLOBAL PROPERTY VERBENA_FIRMWARE_INCLUDES ${PROJECT_BINARY_DIR}/share)

set(own_sources agent.cpp core_hal.cpp firmware_main.cpp runtime.cpp)
list(TRANSFORM own_sources PREPEND riscv/ OUTPUT_VARIABLE sources)
list(APPEND sources riscv/start.S ${layer_sources})
list(TRANSFORM sources PREPEND verbena/firmware/)

set(VERBENA_RISCV_FOLDER ${CMAKE_CURRENT_SOURCE_DIR})
set(VERBENA_RISCV_LIBRARY ${output}/libfirmware-riscv.a)
# No function may take more than an eighth of the stack.
set(settings INCLUDES . DEPENDS generated_regs
             OPTIONS -fdebug-prefix-map=${CMAKE_CURRENT_BINARY_DIR}=/usr/share
                     ${VERBENA_WARNINGS} -Werror=stack-usage=1024)
if(CMAKE_COMPILE_WARNING_AS_ERROR)
  list(APPEND settings -Werror)
endif()
_verbena_riscv_objects(objects ${CMAKE_CURRENT_BINARY_DIR} SOURCES ${sources} ${settings})
add_custom_command(
  OUTPUT ${VERBENA_RISCV_LIBRARY}
  COMMAND ${CMAKE_COMMAND} -E rm -f ${VERBENA_RISCV_LIBRARY}
  COMMAND ${VERBENA_RISCV_AR} rcs ${VERBENA_RISCV_LIBRARY} ${objects}
  DEPENDS ${objects}
  COMMENT "Archiving the firmware for RISC-V"
  VERBATIM)

foreach(chip switch nic)
  _verbena_riscv_objects(entry ${CMAKE_CURRENT_BINARY_DIR}
                         SOURCES verbena/firmware/${chip}/image.cpp ${settings})
  _verbena_riscv_link(${output}/${chip}.elf OBJECTS ${entry})
endforeach()
add_custom_target(firmware_images ALL DEPENDS ${output}/switch.elf ${output}/nic.elf)
add_dependencies(programs firmware_images)

# Never built: it tells the linter how to read the sources that no other target of the host has.
file(GLOB own_firmware ${PROJECT_SOURCE_DIR}/examples/*/*.cpp
     ${PROJECT_SOURCE_DIR}/tests/firmware/images/*.cpp)
list(FILTER own_firmware EXCLUDE REGEX "/own-(module|switch)/|_test.cpp$")
add_library(firmware_to_lint OBJECT EXCLUDE_FROM_ALL ${own_sources} ../nic/image.cpp
            ../switch/image.cpp ${own_firmware})
set_target_properties(firmware_to_lint PROPERTIES UNITY_BUILD OFF)
target_include_directories(firmware_to_lint SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/example-registers)
target_link_libraries(firmware_to_lint PRIVATE verbena::switch_firmware verbena::nic_firmware)
target_include_directories(firmware_to_lint PRIVATE ${PROJECT_BINARY_DIR}/share)
