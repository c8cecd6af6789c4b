add_library(verbena_test_main STATIC main.cpp corpus.cpp)
target_compile_options(verbena_test_main PRIVATE ${VERBENA_WARNINGS})
target_include_directories(verbena_test_main PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(verbena_test_main PUBLIC Boost::unit_test_framework)
