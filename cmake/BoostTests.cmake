find_package(Boost REQUIRED COMPONENTS unit_test_framework)

add_custom_target(unit_tests)
add_dependencies(unit_tests firmware_images) # some cases boot the RISC-V images

# verbena_test(NAME SOURCES ... USES ...)
#
# A Boost.Test program whose cases CTest runs one to a process, because SystemC elaborates only
# once in a process. Cases stand at the top level of their file, outside any suite.
function(verbena_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  set(target test_${name})
  add_executable(${target} ${arg_SOURCES})
  target_compile_options(${target} PRIVATE ${VERBENA_WARNINGS})
  target_link_libraries(${target} PRIVATE verbena_test_main ${arg_USES})

  add_dependencies(unit_tests ${target})

  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}_cases.cmake)
  file(GENERATE OUTPUT ${script} CONTENT "
    set(program [[$<TARGET_FILE:${target}>]])
    set(prefix ${name})
    include([[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ListBoostTests.cmake]])")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${script})
endfunction()
