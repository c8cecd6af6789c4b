add_subdirectory(input)
add_subdirectory(sm)
add_subdirectory(qos)
add_subdirectory(traffic)
