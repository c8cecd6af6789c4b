# Builds firmware images. Verbena's own build and its installed package both include this file.

find_program(VERBENA_RISCV_CXX riscv64-unknown-elf-g++)
find_program(VERBENA_RISCV_AR riscv64-unknown-elf-ar)
find_path(VERBENA_NEWLIB_HEADERS _newlib_version.h PATH_SUFFIXES newlib)

# Functions keep their names and frames, so that backtraces, profiles and crashes show them.
set(VERBENA_FIRMWARE_FLAGS -ffreestanding -fbuiltin -fno-exceptions -fno-rtti
    -fno-threadsafe-statics -fno-optimize-sibling-calls CACHE INTERNAL "")
# With zicsr in -march, GCC 12 would silently pick the wrong libgcc. It has none for rv32imc.
set(VERBENA_RISCV_FLAGS -march=rv32imc -misa-spec=2.2 -mabi=ilp32 -O2 -g -ffunction-sections
    -fdata-sections -fno-inline-functions -fno-inline-functions-called-once -fno-partial-inlining
    -fno-ipa-sra -fno-ipa-icf -fno-schedule-insns -fno-schedule-insns2
    -fno-crossjumping -fno-tree-tail-merge --param=min-pagesize=0 CACHE INTERNAL "")

# _verbena_riscv_objects(RESULT FOLDER SOURCES ... INCLUDES ... OPTIONS ... DEPENDS ...)
#
# CMake allows one C++ compiler to a project, so the cross compiler runs in custom commands.
function(_verbena_riscv_objects result folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;INCLUDES;OPTIONS;DEPENDS")
  if(NOT VERBENA_RISCV_CXX OR NOT VERBENA_NEWLIB_HEADERS)
    message(FATAL_ERROR
            "RISC-V firmware needs Debian's packages gcc-riscv64-unknown-elf and libnewlib-dev")
  endif()
  set(system ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
  list(FILTER system INCLUDE REGEX "/c\\+\\+/")
  list(PREPEND system ${VERBENA_RISCV_FOLDER}/include)
  list(TRANSFORM system PREPEND -isystem)
  list(TRANSFORM arg_INCLUDES PREPEND -I)
  file(MAKE_DIRECTORY ${folder})
  set(objects)
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source FILENAME name)
    string(MD5 hash ${source}) # two folders may use one name
    string(SUBSTRING ${hash} 0 6 hash)
    set(object ${folder}/${name}.${hash}.o)
    set(language)
    if(NOT name MATCHES "\\.[sS]$")
      set(language -std=c++20 ${VERBENA_FIRMWARE_FLAGS})
    endif()
    add_custom_command(
      OUTPUT ${object}
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${VERBENA_RISCV_CXX} ${language} ${VERBENA_RISCV_FLAGS}
              ${arg_INCLUDES} ${system} -idirafter ${VERBENA_NEWLIB_HEADERS} ${arg_OPTIONS}
              -MD -MF ${object}.d -c ${source} -o ${object}
      DEPENDS ${source} ${arg_DEPENDS}
      DEPFILE ${object}.d
      COMMENT "Compiling ${name} for RISC-V"
      VERBATIM)
    list(APPEND objects ${object})
  endforeach()
  set(${result} ${objects} PARENT_SCOPE)
endfunction()

# _verbena_riscv_link(IMAGE OBJECTS ... [STACK BYTES])
function(_verbena_riscv_link image)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "STACK" "OBJECTS")
  if(NOT DEFINED arg_STACK)
    set(arg_STACK 8192)
  endif()
  cmake_path(GET image FILENAME name)
  add_custom_command(
    OUTPUT ${image}
    COMMAND ${VERBENA_RISCV_CXX} -march=rv32im -mabi=ilp32 -nostdlib
            -Wl,--gc-sections,--nmagic,--defsym=__stack_size=${arg_STACK}
            -T ${VERBENA_RISCV_FOLDER}/image.ld ${arg_OBJECTS} ${VERBENA_RISCV_LIBRARY} -lgcc
            -o ${image}
    DEPENDS ${arg_OBJECTS} ${VERBENA_RISCV_LIBRARY} ${VERBENA_RISCV_FOLDER}/image.ld
    COMMENT "Linking ${name}"
    VERBATIM)
endfunction()

# verbena_firmware(NAME SOURCES ... [INCLUDES ...] [OPTIONS ...] [STACK BYTES] [SANITIZE])
#
# Makes the target NAME, which builds NAME.elf for the RISC-V core and NAME.so to run natively, in
# the current binary folder. OPTIONS go to both compilers. SANITIZE builds NAME.so with
# AddressSanitizer and UndefinedBehaviorSanitizer.
function(verbena_firmware name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SANITIZE" "STACK" "SOURCES;INCLUDES;OPTIONS")
  if(NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: verbena_firmware(NAME SOURCES ... [INCLUDES ...] [OPTIONS ...] "
                        "[STACK BYTES] [SANITIZE])")
  endif()
  set(includes)
  foreach(folder IN LISTS arg_INCLUDES)
    cmake_path(ABSOLUTE_PATH folder NORMALIZE)
    list(APPEND includes ${folder})
  endforeach()

  set(native ${name}_native)
  add_library(${native} MODULE ${arg_SOURCES})
  set_target_properties(${native} PROPERTIES OUTPUT_NAME ${name} PREFIX ""
                        CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${native} PRIVATE ${includes})
  # The probes keep a large frame from reaching past the end of the stack.
  target_compile_options(${native} PRIVATE ${VERBENA_FIRMWARE_FLAGS} -g -fstack-clash-protection
                         ${arg_OPTIONS})
  target_link_libraries(${native} PRIVATE Verbena::firmware)
  target_link_options(${native} PRIVATE LINKER:--no-undefined)
  if(arg_SANITIZE OR VERBENA_SANITIZED)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
    target_compile_options(${native} PRIVATE ${sanitizers} -fno-omit-frame-pointer)
    target_link_options(${native} PRIVATE ${sanitizers})
  endif()

  set(image ${CMAKE_CURRENT_BINARY_DIR}/${name}.elf)
  list(FILTER arg_SOURCES EXCLUDE REGEX "\\.(h|hpp)$")
  # Last, since under /usr the host's C library lies beside our headers.
  list(TRANSFORM VERBENA_INCLUDE_FOLDERS PREPEND -idirafter OUTPUT_VARIABLE ours)
  _verbena_riscv_objects(objects ${CMAKE_CURRENT_BINARY_DIR}/${name}.riscv SOURCES ${arg_SOURCES}
                         INCLUDES ${includes} OPTIONS ${ours} ${arg_OPTIONS})
  _verbena_riscv_link(${image} OBJECTS ${objects} STACK ${arg_STACK})
  add_custom_target(${name} ALL DEPENDS ${image})
  add_dependencies(${name} ${native})
  if(TARGET firmware_images) # Verbena is part of this build, and makes the library first
    add_dependencies(${native} firmware_images)
  endif()
endfunction()
