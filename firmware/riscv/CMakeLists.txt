# The sources of every firmware layer, as one library for the core and one for users' native images,
# and an ELF image for each chip.
set(sources start.S core_hal.cpp runtime.cpp)
set(includes ${PROJECT_BINARY_DIR}/generated/regs)
get_directory_property(folders DIRECTORY .. SUBDIRECTORIES)
foreach(folder IN LISTS folders)
  get_directory_property(layers DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  list(FILTER layers INCLUDE REGEX "^verbena_")
  foreach(layer IN LISTS layers)
    string(REPLACE verbena_ ${PROJECT_BINARY_DIR}/include/ root ${layer})
    list(APPEND includes ${root})
    get_target_property(own ${layer} SOURCES)
    if(own)
      list(TRANSFORM own PREPEND ${folder}/)
      list(APPEND sources ${own})
      list(APPEND native_objects $<TARGET_OBJECTS:${layer}>)
    endif()
  endforeach()
endforeach()

set_property(GLOBAL PROPERTY VERBENA_FIRMWARE_INCLUDES ${includes})

set(output ${PROJECT_BINARY_DIR}/lib/verbena/firmware)
file(MAKE_DIRECTORY ${output})
add_library(firmware_library STATIC ${native_objects})
set_target_properties(firmware_library PROPERTIES OUTPUT_NAME firmware-native LINKER_LANGUAGE CXX
                      ARCHIVE_OUTPUT_DIRECTORY ${output})

set(VERBENA_RISCV_FOLDER ${CMAKE_CURRENT_SOURCE_DIR})
set(VERBENA_RISCV_LIBRARY ${output}/libfirmware-riscv.a)
# No function may take more than an eighth of the stack.
set(settings INCLUDES ${includes} DEPENDS generated_regs
             OPTIONS ${VERBENA_WARNINGS} -Werror=stack-usage=1024)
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
  _verbena_riscv_objects(entry ${CMAKE_CURRENT_BINARY_DIR} SOURCES ../${chip}/image.cpp ${settings})
  _verbena_riscv_link(${output}/${chip}.elf OBJECTS ${entry})
endforeach()
add_custom_target(firmware_images ALL DEPENDS ${output}/switch.elf ${output}/nic.elf)
add_dependencies(programs firmware_images firmware_library)

# Never built: it tells the linter how to read the sources that no other target of the host has.
file(GLOB own_firmware ${PROJECT_SOURCE_DIR}/examples/*/*.cpp
     ${PROJECT_SOURCE_DIR}/tests/firmware/images/*.cpp)
list(FILTER own_firmware EXCLUDE REGEX "/own-(module|switch)/")
add_library(firmware_to_lint OBJECT EXCLUDE_FROM_ALL core_hal.cpp runtime.cpp ../nic/image.cpp
            ../switch/image.cpp ${own_firmware})
set_target_properties(firmware_to_lint PROPERTIES UNITY_BUILD OFF)
target_link_libraries(firmware_to_lint PRIVATE verbena::switch_firmware verbena::nic_firmware)
