verbena_layer(preload_parts SOURCES connection.cpp device_file.cpp dma_server.cpp process.cpp
                      simulated_clock.cpp umad_file.cpp uverbs_file.cpp
              SEES verbena::bridge)
verbena_load_into_programs(verbena_preload_parts)

add_library(verbena_preload MODULE clock_hooks.cpp descriptor_hooks.cpp network_hooks.cpp
            path_hooks.cpp)
verbena_load_into_programs(verbena_preload)
# The hooks define what fortified headers would make inline.
target_compile_options(verbena_preload PRIVATE ${VERBENA_WARNINGS} -U_FORTIFY_SOURCE)
target_link_libraries(verbena_preload PRIVATE verbena::preload_parts ${CMAKE_DL_LIBS})
target_link_options(verbena_preload PRIVATE -fno-sanitize=all LINKER:--exclude-libs,ALL)
set_target_properties(verbena_preload PROPERTIES OUTPUT_NAME verbena-preload
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/verbena)
add_dependencies(programs verbena_preload)
