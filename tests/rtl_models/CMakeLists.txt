verbena_test(models SOURCES blocks_test.cpp sim_test.cpp threads_test.cpp USES verbena::link)

add_executable(run_core run_core.cpp)
target_compile_options(run_core PRIVATE ${VERBENA_WARNINGS})
target_link_libraries(run_core PRIVATE verbena::riscv fmt::fmt)
add_subdirectory(tcp)
