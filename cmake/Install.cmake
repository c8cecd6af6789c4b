# The build folder's bin/, lib/ and share/ are already laid out as they are installed, and find each
# other by relative paths.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
install(DIRECTORY ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib ${PROJECT_BINARY_DIR}/share
        DESTINATION . USE_SOURCE_PERMISSIONS PATTERN cmake EXCLUDE
        REGEX "/share/verbena/firmware$" EXCLUDE)

# What users build their own firmware, modules and programs with; docs/api.md describes them. Any
# source of the firmware may be a user's starting point, so all of its headers are installed.
set(generated ${PROJECT_BINARY_DIR}/generated/regs/verbena)
install(DIRECTORY firmware ${generated}/firmware DESTINATION include/verbena COMPONENT headers
        FILES_MATCHING PATTERN *.hpp PATTERN *.h
        REGEX "/firmware/(native|riscv/include|regs/generator|regs/host)$" EXCLUDE)
set(public_headers
    cosim/cli/command_line.hpp
    cosim/formats/node_names.hpp
    cosim/formats/scenario.hpp
    cosim/platform/module_agent.hpp
    cosim/platform/platform.hpp
    cosim/platform/session.hpp
    cosim/report/summary.hpp
    cosim/testing/firmware_test.hpp
    host/device/device.h
    host/driver/offload/abi.hpp
    host/driver/offload/socket.hpp
    host/rsocket/rsocket.h
    rtl_models/chip/link_layer.hpp
    rtl_models/pcie/dma_extension.hpp
    rtl_models/sim/kernel_time.hpp
    rtl_models/sim/link_socket.hpp
    rtl_models/sim/parse.hpp
    rtl_models/sim/serialize.hpp)
install(CODE "set(headers ${public_headers})
              set(source_folder [[${PROJECT_SOURCE_DIR}]])
              include([[${PROJECT_SOURCE_DIR}/cmake/InstallHeaders.cmake]])" COMPONENT headers)
install(FILES ${PROJECT_BINARY_DIR}/include/verbena/host/device/nic.h
        DESTINATION include/verbena/host/device COMPONENT headers)
install(DIRECTORY firmware/riscv/include DESTINATION lib/verbena/firmware)
install(FILES firmware/riscv/image.ld DESTINATION lib/verbena/firmware)

# What they start from, and step through in GDB.
install(DIRECTORY firmware ${generated}/firmware DESTINATION share/verbena
        PATTERN generator EXCLUDE PATTERN message_checks.cpp EXCLUDE
        PATTERN CMakeLists.txt EXCLUDE)

install(FILES README.md ${PROJECT_BINARY_DIR}/docs/registers.md
              ${PROJECT_BINARY_DIR}/docs/host-interface.md DESTINATION share/doc/verbena)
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
set(host_includes ${VERBENA_simulator_INCLUDES} ${PROJECT_BINARY_DIR}/include/testing
    ${PROJECT_BINARY_DIR}/include/cli
    ${PROJECT_BINARY_DIR}/include/rsocket_protocol)
verbena_write_package(${PROJECT_BINARY_DIR}/lib/cmake/Verbena "${firmware_includes}"
                      "${host_includes}" ${PROJECT_SOURCE_DIR}/firmware/riscv)
