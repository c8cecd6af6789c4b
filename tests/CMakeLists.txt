include(${PROJECT_SOURCE_DIR}/cmake/BoostTests.cmake)

add_subdirectory(support)
add_subdirectory(host)
add_subdirectory(cosim)
