file(GLOB benches CONFIGURE_DEPENDS blocks/*_bench.cpp datapath/*.cpp)
verbena_program(verbena-tb SOURCES blocks/main.cpp ${benches}
                USES verbena::blocks fmt::fmt CLI11::CLI11)
# The scoreboard uses the model's P_Key table, which is a header alone.
target_include_directories(verbena-tb PRIVATE ${PROJECT_BINARY_DIR}/include/link)
add_dependencies(verbena-tb rtl_blocks)

add_subdirectory(fuzz)
