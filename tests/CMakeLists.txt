include(${PROJECT_SOURCE_DIR}/cmake/BoostTests.cmake)

add_subdirectory(support)
add_subdirectory(host)
add_subdirectory(cosim)
add_subdirectory(rtl_models)

add_executable(foreign_function end_to_end/programs/foreign_function.cpp)
target_compile_options(foreign_function PRIVATE ${VERBENA_WARNINGS})
target_link_libraries(foreign_function PRIVATE verbena::cli verbena::platform)

add_custom_target(end_to_end)
add_dependencies(end_to_end programs run_core foreign_function)

# Each Python file is one CTest test.
file(GLOB_RECURSE python_tests CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS python_tests)
  cmake_path(GET file STEM name)
  string(REPLACE "test_" "python." name ${name})
  add_test(NAME ${name} COMMAND ${VERBENA_PYTHON} -B -m pytest -q ${file}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT VERBENA_BUILD=${PROJECT_BINARY_DIR} COST 100)
endforeach()
# The longest starts first.
set_tests_properties(python.blocks PROPERTIES COST 1000)
# The simulated clock waits only so long for a program that other work keeps from its core.
set_tests_properties(python.host_memory PROPERTIES RUN_SERIAL ON)
