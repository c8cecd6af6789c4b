# libverbena.a: the platform and every layer below it, for users' own SystemC programs.

set(layers)
set(libraries)
set(open verbena::session)
while(open)
  list(POP_FRONT open item)
  string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" item "${item}")
  if(item MATCHES "^verbena::(.*)")
    set(layer verbena_${CMAKE_MATCH_1})
    if(NOT layer IN_LIST layers)
      list(APPEND layers ${layer})
      get_property(below TARGET ${layer} PROPERTY INTERFACE_LINK_LIBRARIES)
      list(APPEND open ${below})
    endif()
  elseif(NOT item MATCHES "^(::@|nlohmann_json)") # CMake's own marks, and headers alone
    list(APPEND libraries ${item})
  endif()
endwhile()
list(REMOVE_DUPLICATES libraries)

add_library(verbena_simulator STATIC)
add_library(Verbena::simulator ALIAS verbena_simulator)
set(VERBENA_SIMULATOR_INCLUDES ${PROJECT_BINARY_DIR}/generated/regs)
foreach(layer IN LISTS layers)
  string(REGEX REPLACE "^verbena_" ${PROJECT_BINARY_DIR}/include/ root ${layer})
  list(APPEND VERBENA_SIMULATOR_INCLUDES ${root})
  get_property(type TARGET ${layer} PROPERTY TYPE)
  if(type STREQUAL STATIC_LIBRARY)
    target_sources(verbena_simulator PRIVATE $<TARGET_OBJECTS:${layer}>)
    add_dependencies(verbena_simulator ${layer})
  endif()
endforeach()
set_target_properties(verbena_simulator PROPERTIES OUTPUT_NAME verbena LINKER_LANGUAGE CXX
                      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_compile_features(verbena_simulator INTERFACE cxx_std_20)
target_include_directories(verbena_simulator SYSTEM INTERFACE ${VERBENA_SIMULATOR_INCLUDES})
target_link_libraries(verbena_simulator INTERFACE ${libraries})
# What it loads when a scenario asks for it.
add_dependencies(verbena_simulator rtl_blocks firmware_images)
add_dependencies(programs verbena_simulator)

# An installed package finds these again by their pkg-config names.
set(VERBENA_SIMULATOR_MODULES)
foreach(library IN LISTS libraries)
  if(library MATCHES "^PkgConfig::(.*)")
    list(APPEND VERBENA_SIMULATOR_MODULES ${VERBENA_MODULES_${CMAKE_MATCH_1}})
  endif()
endforeach()

# Never built: it tells the linter how to read the example.
file(GLOB example ${PROJECT_SOURCE_DIR}/examples/own-module/*.cpp)
add_library(verbena_module_to_lint OBJECT EXCLUDE_FROM_ALL ${example})
target_link_libraries(verbena_module_to_lint PRIVATE verbena::session fmt::fmt)
