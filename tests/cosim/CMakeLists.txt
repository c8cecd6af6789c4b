add_subdirectory(analysis)
add_subdirectory(formats)
add_subdirectory(platform)
add_subdirectory(report)
