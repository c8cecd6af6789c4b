file(GLOB models CONFIGURE_DEPENDS */*_model.cpp)
file(GLOB adapters CONFIGURE_DEPENDS */*_rtl.cpp)
verbena_layer(blocks
  SOURCES block_clock.cpp block_factory.cpp datapath/datapath_pins.cpp ${models} ${adapters}
  SEES verbena::regs verbena::rtl
  USES fmt::fmt PkgConfig::isal)
# Each has an Adapter and a Lockstep of its own.
set_source_files_properties(${adapters} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Our blocks are built as users' are.
add_executable(verilate_block verilate_block.cpp)
target_compile_options(verilate_block PRIVATE ${VERBENA_WARNINGS})
target_link_libraries(verilate_block PRIVATE verbena::rtl)
target_include_directories(verilate_block PRIVATE ${PROJECT_BINARY_DIR}/include/blocks)

set(folder ${PROJECT_BINARY_DIR}/lib/verbena/rtl)
set(package ${folder}/verbena_regs_pkg.sv)
add_custom_command(
  OUTPUT ${package}
  COMMAND ${CMAKE_COMMAND} -E copy ${PROJECT_BINARY_DIR}/rtl/verbena_regs_pkg.sv ${package}
  DEPENDS generated_regs ${PROJECT_BINARY_DIR}/rtl/verbena_regs_pkg.sv)
foreach(name credit_control vl_arbiter mft tcb_memory crc32c)
  file(GLOB modules CONFIGURE_DEPENDS ${name}/*.sv)
  add_custom_command(
    OUTPUT ${folder}/${name}.so
    COMMAND verilate_block ${name} ${CMAKE_CURRENT_SOURCE_DIR}/${name}/${name}.sv
            ${folder}/${name}.so
    DEPENDS verilate_block ${modules} ${package}
    COMMENT "Verilating ${name}")
  list(APPEND libraries ${folder}/${name}.so)
endforeach()
add_custom_target(rtl_blocks ALL DEPENDS ${package} ${libraries})
add_dependencies(programs rtl_blocks)
