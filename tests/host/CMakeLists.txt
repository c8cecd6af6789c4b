add_subdirectory(input)
add_subdirectory(sm)
add_subdirectory(traffic)
