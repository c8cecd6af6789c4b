# The library for users' native images.
add_library(firmware_library STATIC hooks.cpp ${layer_objects})
target_compile_options(firmware_library PRIVATE ${VERBENA_WARNINGS})
target_include_directories(firmware_library PRIVATE ${layer_includes})
set_target_properties(firmware_library PROPERTIES OUTPUT_NAME firmware-native
                      ARCHIVE_OUTPUT_DIRECTORY ${output})
add_dependencies(firmware_library generated_regs)
add_dependencies(programs firmware_library)

# Our own firmware as native images, which --coverage runs in place of the simulator's copy. They
# are not optimised, so that each basic block belongs to its source lines.
list(TRANSFORM layer_sources PREPEND ../ OUTPUT_VARIABLE sources)
add_library(instrumented_firmware STATIC ${sources})
foreach(chip switch nic)
  add_library(${chip}_for_coverage MODULE ../${chip}/image.cpp)
  target_link_libraries(${chip}_for_coverage PRIVATE instrumented_firmware firmware_library)
  set_target_properties(${chip}_for_coverage PROPERTIES OUTPUT_NAME ${chip} PREFIX ""
                        LIBRARY_OUTPUT_DIRECTORY ${output})
  add_dependencies(programs ${chip}_for_coverage)
endforeach()
foreach(target instrumented_firmware switch_for_coverage nic_for_coverage)
  target_include_directories(${target} PRIVATE ${layer_includes})
  target_compile_options(${target} PRIVATE -O0 -g1 -fno-sanitize=all ${VERBENA_COVERAGE_FLAG})
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_dependencies(${target} generated_regs)
endforeach()
