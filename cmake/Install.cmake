# The build folder's bin/, lib/ and share/ are already laid out as they are installed, and find each
# other by relative paths.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
install(DIRECTORY ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib ${PROJECT_BINARY_DIR}/share
        DESTINATION . USE_SOURCE_PERMISSIONS PATTERN cmake EXCLUDE)

# What users build their own firmware, modules and programs with.
install(DIRECTORY firmware ${PROJECT_BINARY_DIR}/generated/regs/verbena/firmware rtl_models host cosim
        DESTINATION include/verbena COMPONENT headers FILES_MATCHING PATTERN *.hpp PATTERN *.h
        REGEX "/(firmware/(riscv|regs/generator)|host/(tools|preload)|cosim/(cli|report/page))$" EXCLUDE)
install(DIRECTORY firmware/riscv/include DESTINATION lib/verbena/firmware)
install(FILES firmware/riscv/image.ld DESTINATION lib/verbena/firmware)

# What they start from, and step through in GDB.
install(DIRECTORY firmware DESTINATION share/verbena PATTERN generator EXCLUDE
        PATTERN CMakeLists.txt EXCLUDE)
file(GLOB blocks rtl_models/blocks/*/*.sv)
install(FILES ${blocks} DESTINATION share/verbena/rtl)

install(FILES README.md ${PROJECT_BINARY_DIR}/docs/registers.md DESTINATION share/doc/verbena)
install(DIRECTORY docs examples DESTINATION share/doc/verbena USE_SOURCE_PERMISSIONS
        REGEX "/examples/[^/]+/build$" EXCLUDE)

include(CMakePackageConfigHelpers)
function(verbena_write_package folder include_folders host_includes riscv_folder)
  get_property(systemc_definitions TARGET PkgConfig::systemc PROPERTY INTERFACE_COMPILE_DEFINITIONS)
  string(REGEX MATCH "-fsanitize=[a-z,]*address" sanitized "${CMAKE_CXX_FLAGS}")
  configure_file(cmake/VerbenaConfig.cmake.in ${folder}/VerbenaConfig.cmake @ONLY)
  configure_file(cmake/Firmware.cmake ${folder}/Firmware.cmake COPYONLY)
  write_basic_package_version_file(${folder}/VerbenaConfigVersion.cmake
                                   COMPATIBILITY SameMinorVersion)
endfunction()

verbena_write_package(${PROJECT_BINARY_DIR}/to_install [[${_verbena_prefix}/include]]
                      [[${_verbena_prefix}/include]] [[${_verbena_prefix}/lib/verbena/firmware]])
install(DIRECTORY ${PROJECT_BINARY_DIR}/to_install/ DESTINATION lib/cmake/Verbena)

# The build folder serves as a prefix too.
get_property(firmware_includes GLOBAL PROPERTY VERBENA_FIRMWARE_INCLUDES)
verbena_write_package(${PROJECT_BINARY_DIR}/lib/cmake/Verbena "${firmware_includes}"
                      "${VERBENA_SIMULATOR_INCLUDES};${PROJECT_BINARY_DIR}/include/rsocket_protocol"
                      ${PROJECT_SOURCE_DIR}/firmware/riscv)
