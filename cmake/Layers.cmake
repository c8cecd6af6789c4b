set(VERBENA_WARNINGS -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wnon-virtual-dtor
                     -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # In a unity build it takes every source for a header.
  list(APPEND VERBENA_WARNINGS -Wno-subobject-linkage)
endif()

# verbena_layer(NAME [SOURCES ...] [SEES ...] [USES ...])
#
# Makes the current folder the library verbena_NAME (alias verbena::NAME). Its headers are found as
# "verbena/FOLDER/..." through an include root that holds this folder alone, so a layer can include
# only what it links. SEES is what its headers need, and USES what only its sources need.
function(verbena_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;SEES;USES")
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR}
             OUTPUT_VARIABLE folder)
  cmake_path(GET folder PARENT_PATH parent)
  set(root ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${root}/verbena/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/verbena/${folder} SYMBOLIC)

  set(target verbena_${name})
  if(arg_SOURCES)
    set(scope PUBLIC)
    add_library(${target} STATIC ${arg_SOURCES})
    target_compile_options(${target} PRIVATE ${VERBENA_WARNINGS})
    target_link_libraries(${target} PRIVATE ${arg_USES})
  else()
    set(scope INTERFACE)
    add_library(${target} INTERFACE)
  endif()
  target_include_directories(${target} ${scope} $<BUILD_INTERFACE:${root}>)
  target_link_libraries(${target} ${scope} ${arg_SEES})
  add_library(verbena::${name} ALIAS ${target})
endfunction()

# verbena_program(NAME SOURCES ... USES ...): a program for users, in bin/.
function(verbena_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name} ${arg_SOURCES})
  target_compile_options(${name} PRIVATE ${VERBENA_WARNINGS})
  target_link_libraries(${name} PRIVATE ${arg_USES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  add_dependencies(programs ${name})
endfunction()

# For code that runs inside users' programs. Those have no sanitizer's runtime, and symbols of
# their own.
function(verbena_load_into_programs target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
                        CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${target} PRIVATE -fno-sanitize=all)
endfunction()
