# The build folder's bin/ and lib/ are already laid out as they are installed, and find each other
# by relative paths.
install(DIRECTORY ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib DESTINATION .
        USE_SOURCE_PERMISSIONS PATTERN cmake EXCLUDE)

# What users build their own firmware with.
install(DIRECTORY firmware ${PROJECT_BINARY_DIR}/generated/regs/verbena/firmware
        DESTINATION include/verbena FILES_MATCHING PATTERN *.hpp
        PATTERN generator EXCLUDE PATTERN riscv EXCLUDE)
install(DIRECTORY firmware/riscv/include DESTINATION lib/verbena/firmware)
install(FILES firmware/riscv/image.ld DESTINATION lib/verbena/firmware)
install(FILES ${PROJECT_BINARY_DIR}/docs/registers.md DESTINATION share/doc/verbena)

include(CMakePackageConfigHelpers)
function(verbena_write_package folder include_folders riscv_folder)
  string(REGEX MATCH "-fsanitize=[a-z,]*address" sanitized "${CMAKE_CXX_FLAGS}")
  configure_file(cmake/VerbenaConfig.cmake.in ${folder}/VerbenaConfig.cmake @ONLY)
  configure_file(cmake/Firmware.cmake ${folder}/Firmware.cmake COPYONLY)
  write_basic_package_version_file(${folder}/VerbenaConfigVersion.cmake
                                   COMPATIBILITY SameMinorVersion)
endfunction()

verbena_write_package(${PROJECT_BINARY_DIR}/package [[${_verbena_prefix}/include]]
                      [[${_verbena_prefix}/lib/verbena/firmware]])
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION lib/cmake/Verbena)

# The build folder serves as a prefix too.
get_property(firmware_includes GLOBAL PROPERTY VERBENA_FIRMWARE_INCLUDES)
verbena_write_package(${PROJECT_BINARY_DIR}/lib/cmake/Verbena "${firmware_includes}"
                      ${PROJECT_SOURCE_DIR}/firmware/riscv)
