verbena_layer(regs SEES verbena::wire)

set(blocks node mailbox contexts offload marking cpu pacing forwarding adaptive port
           finisher clint plic uart)
set(root ${PROJECT_BINARY_DIR}/generated/regs)
set(header_folder ${root}/verbena/firmware/regs)
set(package ${PROJECT_BINARY_DIR}/rtl/verbena_regs_pkg.sv)
set(svd ${PROJECT_BINARY_DIR}/share/verbena/verbena.svd)
set(reference ${PROJECT_BINARY_DIR}/docs/registers.md)

list(TRANSFORM blocks REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/\\0.toml" OUTPUT_VARIABLE descriptions)
list(TRANSFORM blocks REPLACE ".+" "${header_folder}/\\0.hpp" OUTPUT_VARIABLE headers)
foreach(name catalog tcb pci_config bar message_queue msix msix_pending entries)
  list(APPEND headers ${header_folder}/${name}.hpp)
endforeach()
list(APPEND headers ${header_folder}/chip.h)
set_property(GLOBAL PROPERTY VERBENA_GENERATED_HEADERS ${headers})
file(GLOB host_interface CONFIGURE_DEPENDS host/*.toml)
set(c_header ${PROJECT_BINARY_DIR}/include/verbena/host/device/nic.h)
set(checks ${header_folder}/message_checks.cpp)
set(for_drivers ${c_header} ${checks} ${PROJECT_BINARY_DIR}/docs/host-interface.md)
set(tcb ${CMAKE_CURRENT_SOURCE_DIR}/tcb.toml)
file(GLOB generator CONFIGURE_DEPENDS generator/*.py generator/templates/*)

add_custom_command(
  OUTPUT ${headers} ${package} ${svd} ${reference} ${for_drivers}
  COMMAND ${VERBENA_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/generator/generate.py
          --headers ${header_folder} --package ${package} --reference ${reference} --tcb ${tcb}
          --host ${CMAKE_CURRENT_SOURCE_DIR}/host --c-header ${c_header} --svd ${svd}
          ${descriptions}
  DEPENDS ${descriptions} ${host_interface} ${tcb} ${generator}
  COMMENT "Generating the register headers, package and reference")
add_custom_target(generated_regs DEPENDS ${headers} ${package} ${svd} ${reference} ${for_drivers})
add_dependencies(verbena_regs generated_regs)
add_dependencies(generated generated_regs)
target_include_directories(verbena_regs INTERFACE $<BUILD_INTERFACE:${root}>)

# Nothing links this. It fails to compile if the drivers' header disagrees with firmware/wire.
add_library(message_checks OBJECT ${checks})
target_link_libraries(message_checks PRIVATE verbena::regs)
add_dependencies(programs message_checks)

# Users run the generator on their peripherals, and so does the simulator.
set(installed ${PROJECT_BINARY_DIR}/lib/verbena/generator)
foreach(file description.py peripheral.py rendering.py templates/block.hpp.j2 templates/chip.h.j2
        templates/chip.svd.j2 templates/package.sv.j2)
  configure_file(generator/${file} ${installed}/${file} COPYONLY)
endforeach()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
file(CREATE_LINK ../lib/verbena/generator/peripheral.py ${PROJECT_BINARY_DIR}/bin/verbena-regs
     SYMBOLIC)
