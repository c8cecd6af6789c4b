# Under FetchContent or add_subdirectory, gives the outer project what find_package(Verbena) would.
set(folder ${PROJECT_BINARY_DIR}/lib/verbena/firmware)
get_property(includes GLOBAL PROPERTY VERBENA_FIRMWARE_INCLUDES)
set(VERBENA_INCLUDE_FOLDERS ${includes} CACHE INTERNAL "")
set(VERBENA_RISCV_FOLDER ${PROJECT_SOURCE_DIR}/firmware/riscv CACHE INTERNAL "")
set(VERBENA_RISCV_LIBRARY ${folder}/libfirmware-riscv.a CACHE INTERNAL "")
set(VERBENA_REGS ${PROJECT_BINARY_DIR}/bin/verbena-regs CACHE INTERNAL "")

target_include_directories(firmware_library SYSTEM INTERFACE ${includes})
target_compile_features(firmware_library INTERFACE cxx_std_20)
add_library(Verbena::firmware ALIAS firmware_library)
add_library(Verbena::device ALIAS verbena_device)
add_library(Verbena::rsocket ALIAS verbena_rsocket)
add_executable(Verbena::verbena ALIAS verbena)
