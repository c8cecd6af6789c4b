verbena_layer(preload_parts
  SOURCES connection.cpp dead_device.cpp device_file.cpp dma_helper.cpp empty_polls.cpp hosts.cpp
          interfaces.cpp own_memory.cpp process.cpp registered_memory.cpp route_netlink.cpp
          simulated_clock.cpp stale_completions.cpp umad_file.cpp uverbs_file.cpp
  SEES verbena::bridge)
verbena_load_into_programs(verbena_preload_parts)
# For the headers that say what passes between it and the driver. It links none of the driver.
target_include_directories(verbena_preload_parts
                           PUBLIC $<TARGET_PROPERTY:verbena_driver,INTERFACE_INCLUDE_DIRECTORIES>)

add_executable(verbena-dma dma_helper_main.cpp)
verbena_load_into_programs(verbena-dma)
target_compile_options(verbena-dma PRIVATE ${VERBENA_WARNINGS})
target_link_libraries(verbena-dma PRIVATE verbena::preload_parts)
target_link_options(verbena-dma PRIVATE -fno-sanitize=all)
set_target_properties(verbena-dma PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/verbena)

add_library(verbena_preload MODULE clock_hooks.cpp descriptor_hooks.cpp interface_hooks.cpp
            memory_hooks.cpp name_hooks.cpp path_hooks.cpp socket_hooks.cpp verbs_hooks.cpp)
verbena_load_into_programs(verbena_preload)
# The hooks define what fortified headers would make inline.
target_compile_options(verbena_preload PRIVATE ${VERBENA_WARNINGS} -U_FORTIFY_SOURCE)
target_link_libraries(verbena_preload PRIVATE verbena::preload_parts ${CMAKE_DL_LIBS})
target_link_options(verbena_preload PRIVATE -fno-sanitize=all LINKER:--exclude-libs,ALL)
set_target_properties(verbena_preload PROPERTIES OUTPUT_NAME verbena-preload
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/verbena)
add_dependencies(verbena_preload verbena-dma)
add_dependencies(programs verbena_preload)
