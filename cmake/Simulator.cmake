# The libraries for users' own SystemC programs: libverbena.a, which is the session and every layer
# below it; libverbena-cli.a, which adds the command line and live fabrics; and
# libverbena-testing.a, which adds the harness for unit tests of firmware.

# verbena_archive(NAME FILE TOP_LAYER [BASE ARCHIVE])
#
# Makes Verbena::NAME from a layer and all that it links, less what the archive BASE holds. Sets
# VERBENA_NAME_LAYERS, VERBENA_NAME_INCLUDES, and VERBENA_NAME_MODULES to the pkg-config names of
# its libraries.
function(verbena_archive name file top_layer)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "BASE" "")
  set(layers)
  set(libraries)
  set(open ${top_layer})
  while(open)
    list(POP_FRONT open item)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" item "${item}")
    if(item MATCHES "^verbena::(.*)")
      set(layer verbena_${CMAKE_MATCH_1})
      if(NOT layer IN_LIST layers AND NOT layer IN_LIST VERBENA_${arg_BASE}_LAYERS)
        list(APPEND layers ${layer})
        get_property(below TARGET ${layer} PROPERTY INTERFACE_LINK_LIBRARIES)
        list(APPEND open ${below})
      endif()
    elseif(NOT item MATCHES "^(::@|nlohmann_json|CLI11|Boost::headers)") # nothing to link
      list(APPEND libraries ${item})
    endif()
  endwhile()
  list(REMOVE_DUPLICATES libraries)

  set(target verbena_${name}_archive)
  add_library(${target} STATIC)
  add_library(Verbena::${name} ALIAS ${target})
  set(includes ${PROJECT_BINARY_DIR}/generated/regs)
  foreach(layer IN LISTS layers)
    string(REGEX REPLACE "^verbena_" ${PROJECT_BINARY_DIR}/include/ root ${layer})
    list(APPEND includes ${root})
    get_property(type TARGET ${layer} PROPERTY TYPE)
    if(type STREQUAL STATIC_LIBRARY)
      target_sources(${target} PRIVATE $<TARGET_OBJECTS:${layer}>)
      add_dependencies(${target} ${layer})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file} LINKER_LANGUAGE CXX
                        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  target_compile_features(${target} INTERFACE cxx_std_20)
  target_include_directories(${target} SYSTEM INTERFACE ${includes})
  if(arg_BASE)
    target_link_libraries(${target} INTERFACE Verbena::${arg_BASE})
  endif()
  target_link_libraries(${target} INTERFACE ${libraries})
  add_dependencies(programs ${target})

  set(modules)
  foreach(library IN LISTS libraries)
    if(library MATCHES "^PkgConfig::(.*)")
      list(APPEND modules ${VERBENA_MODULES_${CMAKE_MATCH_1}})
    endif()
  endforeach()
  set(VERBENA_${name}_LAYERS ${layers} PARENT_SCOPE)
  set(VERBENA_${name}_INCLUDES ${includes} PARENT_SCOPE)
  set(VERBENA_${name}_MODULES ${modules} PARENT_SCOPE)
endfunction()

verbena_archive(simulator verbena verbena::session)
verbena_archive(cli verbena-cli verbena::cli BASE simulator)
verbena_archive(testing verbena-testing verbena::testing BASE simulator)
# What they load or start when a scenario asks for it.
add_dependencies(verbena_simulator_archive rtl_blocks firmware_images)
add_dependencies(verbena_cli_archive verbena)

# Never built: these tell the linter how to read the examples' programs.
function(verbena_example_to_lint name folder)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/examples/${folder}/ OUTPUT_VARIABLE sources)
  add_library(verbena_${name}_to_lint OBJECT EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(verbena_${name}_to_lint PRIVATE verbena::session verbena::cli
                        verbena::testing fmt::fmt)
endfunction()
verbena_example_to_lint(module own-module main.cpp my_adapter.cpp my_agent.cpp)
verbena_example_to_lint(adapter own-module echo_adapter.cpp echo_main.cpp pingpong_listener.cpp)
verbena_example_to_lint(nic own-nic main.cpp my_function.cpp my_nic.cpp ud_engine.cpp)
verbena_example_to_lint(switch own-switch main.cpp my_switch.cpp my_switch_agent.cpp)
verbena_example_to_lint(test own-firmware tests/my_switch_test.cpp)
