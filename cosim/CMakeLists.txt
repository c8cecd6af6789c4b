add_subdirectory(formats)
add_subdirectory(report)
add_subdirectory(platform)
add_subdirectory(cli)
