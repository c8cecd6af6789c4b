# Builds firmware images. Verbena's own build and its installed package both include this file.

find_program(VERBENA_RISCV_CXX riscv64-unknown-elf-g++)
find_program(VERBENA_RISCV_AR riscv64-unknown-elf-ar)
find_path(VERBENA_NEWLIB_HEADERS _newlib_version.h PATH_SUFFIXES newlib)

# Functions keep their names and frames, so that backtraces, profiles and crashes show them.
set(VERBENA_FIRMWARE_FLAGS -ffreestanding -fbuiltin -fno-optimize-sibling-calls CACHE INTERNAL "")
set(VERBENA_FIRMWARE_CXX_FLAGS -fno-exceptions -fno-rtti -fno-threadsafe-statics CACHE INTERNAL "")
# Lets --coverage count the basic blocks of a native image.
set(VERBENA_COVERAGE_FLAG -fsanitize-coverage=trace-pc CACHE INTERNAL "")
# With zicsr in -march, GCC 12 would silently pick the wrong libgcc.
set(VERBENA_RISCV_FLAGS -march=rv32imac -misa-spec=2.2 -mabi=ilp32 -O2 -g -ffunction-sections
    -fdata-sections -fno-inline-functions -fno-inline-functions-called-once -fno-partial-inlining
    -fno-ipa-sra -fno-ipa-icf -fno-schedule-insns -fno-schedule-insns2
    -fno-crossjumping -fno-tree-tail-merge --param=min-pagesize=0 CACHE INTERNAL "")

# _verbena_riscv_objects(RESULT FOLDER SOURCES ... INCLUDES ... OPTIONS ... DEPENDS ...)
#
# CMake allows one C++ compiler to a project, so the cross compiler runs in custom commands.
# A relative path starts from the current binary folder.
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
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} OUTPUT_VARIABLE file)
    cmake_path(GET source FILENAME name)
    string(MD5 hash ${source}) # two folders may use one name
    string(SUBSTRING ${hash} 0 6 hash)
    set(object ${folder}/${name}.${hash}.o)
    if(name MATCHES "\\.[sS]$")
      set(language -x assembler-with-cpp)
    elseif(name MATCHES "\\.c$")
      set(language -x c -std=gnu17 ${VERBENA_FIRMWARE_FLAGS})
    else()
      set(language -std=c++20 ${VERBENA_FIRMWARE_FLAGS} ${VERBENA_FIRMWARE_CXX_FLAGS} ${system})
    endif()
    add_custom_command(
      OUTPUT ${object}
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${VERBENA_RISCV_CXX} ${language} ${VERBENA_RISCV_FLAGS}
              ${arg_INCLUDES} -idirafter ${VERBENA_NEWLIB_HEADERS} ${arg_OPTIONS}
              -MD -MF ${object}.d -c ${source} -o ${object}
      DEPENDS ${file} ${arg_DEPENDS}
      DEPFILE ${object}.d
      COMMENT "Compiling ${name} for RISC-V"
      VERBATIM)
    list(APPEND objects ${object})
  endforeach()
  set(${result} ${objects} PARENT_SCOPE)
endfunction()

# _verbena_riscv_link(IMAGE OBJECTS ... [STACK BYTES] [RAM BYTES] [LINKER_SCRIPT FILE])
function(_verbena_riscv_link image)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "STACK;RAM;LINKER_SCRIPT" "OBJECTS")
  if(NOT DEFINED arg_STACK)
    set(arg_STACK 8192)
  endif()
  if(NOT DEFINED arg_RAM)
    set(arg_RAM 256K)
  endif()
  if(NOT DEFINED arg_LINKER_SCRIPT)
    set(arg_LINKER_SCRIPT ${VERBENA_RISCV_FOLDER}/image.ld)
  endif()
  cmake_path(ABSOLUTE_PATH arg_LINKER_SCRIPT NORMALIZE)
  cmake_path(GET image FILENAME name)
  add_custom_command(
    OUTPUT ${image}
    COMMAND ${VERBENA_RISCV_CXX} -march=rv32imac -mabi=ilp32 -nostdlib -Wl,--gc-sections,--nmagic
            -Wl,--defsym=__stack_size=${arg_STACK},--defsym=__ram_size=${arg_RAM}
            -T ${arg_LINKER_SCRIPT} ${arg_OBJECTS} ${VERBENA_RISCV_LIBRARY} -lgcc -o ${image}
    DEPENDS ${arg_OBJECTS} ${VERBENA_RISCV_LIBRARY} ${arg_LINKER_SCRIPT}
    COMMENT "Linking ${name}"
    VERBATIM)
endfunction()

# _verbena_native_image(TARGET NAME SANITIZE SOURCES ... INCLUDES ... OPTIONS ...)
function(_verbena_native_image target name sanitize)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "SOURCES;INCLUDES;OPTIONS")
  list(FILTER arg_SOURCES EXCLUDE REGEX "\\.[sS]$")
  if(arg_SOURCES MATCHES "\\.c(;|$)" AND NOT CMAKE_C_COMPILER_LOADED)
    message(FATAL_ERROR "${name} has C sources, so add C to the LANGUAGES of your project()")
  endif()
  add_library(${target} MODULE ${arg_SOURCES})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} PREFIX "" C_STANDARD 17
                        C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden
                        VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${target} PRIVATE ${arg_INCLUDES})
  # The probes keep a large frame from reaching past the end of the stack.
  target_compile_options(${target} PRIVATE ${VERBENA_FIRMWARE_FLAGS} ${VERBENA_COVERAGE_FLAG}
                         "$<$<COMPILE_LANGUAGE:CXX>:${VERBENA_FIRMWARE_CXX_FLAGS}>"
                         -g -fstack-clash-protection ${arg_OPTIONS})
  target_link_libraries(${target} PRIVATE Verbena::firmware)
  target_link_options(${target} PRIVATE LINKER:--no-undefined)
  if(sanitize OR VERBENA_SANITIZED)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
    target_compile_options(${target} PRIVATE ${sanitizers} -fno-omit-frame-pointer)
    target_link_options(${target} PRIVATE ${sanitizers})
  endif()
  if(TARGET firmware_images) # Verbena is part of this build, and makes the library first
    add_dependencies(${target} firmware_images)
  endif()
endfunction()

# verbena_firmware(NAME SOURCES ... [INCLUDES ...] [OPTIONS ...] [RISCV_OPTIONS ...] [STACK BYTES]
#                  [RAM BYTES] [LINKER_SCRIPT FILE] [REGISTERS ...] [RISCV_ONLY] [SANITIZE])
#
# Makes the target NAME, which builds NAME.elf for the RISC-V core and NAME.so to run natively, in
# the current binary folder. docs/firmware.md explains the arguments.
function(verbena_firmware name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "RISCV_ONLY;SANITIZE" "STACK;RAM;LINKER_SCRIPT"
                        "SOURCES;INCLUDES;OPTIONS;RISCV_OPTIONS;REGISTERS")
  if(NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: verbena_firmware(NAME SOURCES ... [INCLUDES ...] [OPTIONS ...] "
                        "[RISCV_OPTIONS ...] [STACK BYTES] [RAM BYTES] [LINKER_SCRIPT FILE] "
                        "[REGISTERS ...] [RISCV_ONLY] [SANITIZE])")
  endif()
  foreach(kind SOURCES INCLUDES REGISTERS)
    set(${kind})
    foreach(path IN LISTS arg_${kind})
      cmake_path(ABSOLUTE_PATH path NORMALIZE)
      list(APPEND ${kind} ${path})
    endforeach()
  endforeach()
  list(FILTER SOURCES EXCLUDE REGEX "\\.(h|hpp)$")

  foreach(description IN LISTS REGISTERS)
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.registers)
    execute_process(COMMAND ${VERBENA_REGS} --out ${folder} ${description}
                    COMMAND_ERROR_IS_FATAL ANY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${description})
    list(APPEND INCLUDES ${folder})
  endforeach()

  set(image ${CMAKE_CURRENT_BINARY_DIR}/${name}.elf)
  # Last, since under /usr the host's C library lies beside our headers.
  list(TRANSFORM VERBENA_INCLUDE_FOLDERS PREPEND -idirafter OUTPUT_VARIABLE ours)
  _verbena_riscv_objects(objects ${CMAKE_CURRENT_BINARY_DIR}/${name}.riscv SOURCES ${SOURCES}
                         INCLUDES ${INCLUDES} OPTIONS ${ours} ${arg_OPTIONS} ${arg_RISCV_OPTIONS})
  _verbena_riscv_link(${image} OBJECTS ${objects} STACK ${arg_STACK} RAM ${arg_RAM}
                      LINKER_SCRIPT ${arg_LINKER_SCRIPT})
  add_custom_target(${name} ALL DEPENDS ${image})
  if(TARGET firmware_images)
    add_dependencies(${name} firmware_images)
  endif()

  # Without C++ there is no VERBENA_FIRMWARE, so the image has a main() of its own.
  set(cxx_sources ${SOURCES})
  list(FILTER cxx_sources EXCLUDE REGEX "\\.[csS]$")
  if(cxx_sources AND NOT arg_RISCV_ONLY)
    _verbena_native_image(${name}_native ${name} ${arg_SANITIZE} SOURCES ${SOURCES}
                          INCLUDES ${INCLUDES} OPTIONS ${arg_OPTIONS})
    add_dependencies(${name} ${name}_native)
  endif()
endfunction()

# verbena_firmware_test(NAME FIRMWARE TARGET SOURCES ...)
#
# Builds the program NAME from sources that have VERBENA_TESTs, and adds a CTest test that runs it
# on each image of the verbena_firmware TARGET.
function(verbena_firmware_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FIRMWARE" "SOURCES")
  if(NOT arg_SOURCES OR NOT arg_FIRMWARE OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: verbena_firmware_test(NAME FIRMWARE TARGET SOURCES ...)")
  endif()
  if(NOT TARGET Verbena::testing)
    message(FATAL_ERROR "verbena_firmware_test needs find_package(Verbena COMPONENTS testing)")
  endif()
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE Verbena::testing)
  add_dependencies(${name} ${arg_FIRMWARE})
  get_target_property(folder ${arg_FIRMWARE} BINARY_DIR)
  add_test(NAME ${name}.riscv COMMAND ${name} ${folder}/${arg_FIRMWARE}.elf)
  if(TARGET ${arg_FIRMWARE}_native)
    add_test(NAME ${name}.native COMMAND ${name} $<TARGET_FILE:${arg_FIRMWARE}_native>)
  endif()
endfunction()
