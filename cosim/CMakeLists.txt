add_subdirectory(formats)
add_subdirectory(report)
add_subdirectory(platform)
add_subdirectory(bridge)
add_subdirectory(debug)
add_subdirectory(cli)

target_link_libraries(verbena_cli PRIVATE verbena::debug)
