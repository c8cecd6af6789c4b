file(GLOB benches CONFIGURE_DEPENDS blocks/*_bench.cpp)
verbena_program(verbena-tb SOURCES blocks/main.cpp ${benches}
                USES verbena::blocks fmt::fmt CLI11::CLI11)
add_dependencies(verbena-tb rtl_blocks)

add_subdirectory(fuzz)
