# Without libFuzzer it is never built, and only tells the linter how to read the sources.
add_executable(verbena-fuzz EXCLUDE_FROM_ALL card.cpp gdb.cpp host.cpp mad.cpp main.cpp
               programs.cpp schedules.cpp text_files.cpp transports.cpp)
target_include_directories(verbena-fuzz PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(verbena-fuzz PRIVATE ${VERBENA_WARNINGS})
target_link_libraries(verbena-fuzz PRIVATE verbena::debug verbena::live verbena::qos fmt::fmt)
if(NOT VERBENA_FUZZ)
  return()
endif()

target_compile_options(verbena-fuzz PRIVATE -O0)
target_link_options(verbena-fuzz PRIVATE -fsanitize=fuzzer)
add_dependencies(verbena-fuzz firmware_images)

# Nothing of this build is loaded into users' programs, so these can be checked too.
foreach(layer verbena_bridge verbena_rsocket_protocol)
  get_target_property(options ${layer} COMPILE_OPTIONS)
  list(REMOVE_ITEM options -fno-sanitize=all)
  set_target_properties(${layer} PROPERTIES COMPILE_OPTIONS "${options}")
endforeach()
