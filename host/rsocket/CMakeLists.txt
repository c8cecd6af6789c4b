verbena_layer(rsocket_protocol SOURCES encoding.cpp rings.cpp)
verbena_load_into_programs(verbena_rsocket_protocol)

add_library(verbena_rsocket SHARED options.cpp placement.cpp queue_pair.cpp rsocket.cpp socket.cpp
            socket_setup.cpp stream.cpp wait.cpp)
add_library(verbena::rsocket ALIAS verbena_rsocket)
verbena_load_into_programs(verbena_rsocket)
target_compile_options(verbena_rsocket PRIVATE ${VERBENA_WARNINGS})
target_include_directories(verbena_rsocket INTERFACE
                           $<TARGET_PROPERTY:verbena_rsocket_protocol,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(verbena_rsocket PRIVATE verbena::rsocket_protocol PkgConfig::rdmacm)
target_link_options(verbena_rsocket PRIVATE -fno-sanitize=all)
set_target_properties(verbena_rsocket PROPERTIES OUTPUT_NAME verbena-rsocket SOVERSION 0
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

verbena_program(verbena-rstream SOURCES program/connection.cpp program/exchange.cpp program/main.cpp
                USES verbena::rsocket CLI11::CLI11 fmt::fmt)
