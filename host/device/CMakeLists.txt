verbena_layer(device_headers)

# With the generated nic.h, so that the build folder's include/ serves as an installed one does.
set(folder ${PROJECT_BINARY_DIR}/include/verbena/host/device)
file(MAKE_DIRECTORY ${folder})
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/device.h ${folder}/device.h SYMBOLIC)

add_library(verbena_device SHARED device.cpp lent_function.cpp pci_setup.cpp)
verbena_load_into_programs(verbena_device)
target_compile_options(verbena_device PRIVATE ${VERBENA_WARNINGS})
target_include_directories(verbena_device INTERFACE ${PROJECT_BINARY_DIR}/include)
target_link_libraries(verbena_device
                      PRIVATE verbena::device_headers verbena::preload_parts ${CMAKE_DL_LIBS})
target_link_options(verbena_device PRIVATE -fno-sanitize=all LINKER:--exclude-libs,ALL
                    LINKER:--no-undefined)
set_target_properties(verbena_device PROPERTIES OUTPUT_NAME verbena-device SOVERSION 0
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_dependencies(verbena_device generated_regs verbena-dma)
add_dependencies(programs verbena_device)
