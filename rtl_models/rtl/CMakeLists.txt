# Verilator's runtime, which the program shares with every block that it loads.
find_package(verilator REQUIRED)
find_package(ZLIB REQUIRED)
set(include ${VERILATOR_ROOT}/include)
add_library(verbena_verilated SHARED halt.cpp ${include}/verilated.cpp ${include}/verilated_cov.cpp
            ${include}/verilated_fst_c.cpp ${include}/verilated_threads.cpp)
target_include_directories(verbena_verilated SYSTEM PUBLIC ${include} ${include}/vltstd)
target_compile_definitions(verbena_verilated PUBLIC VL_TIME_CONTEXT
                           PRIVATE VL_USER_FATAL VL_USER_FINISH VL_USER_STOP
                                   VL_PRINTF=verbena_rtl_printf)
target_compile_options(verbena_verilated PRIVATE -O1 -w -fno-sanitize=all
                       -include${CMAKE_CURRENT_SOURCE_DIR}/rtl_printf.hpp)
target_link_libraries(verbena_verilated PRIVATE ZLIB::ZLIB)
if(EXISTS ${include}/fstcpp) # later releases write FST with the system's LZ4, not a copy of it
  verbena_find(lz4 liblz4)
  target_link_libraries(verbena_verilated PRIVATE PkgConfig::lz4)
endif()
set_target_properties(verbena_verilated PROPERTIES OUTPUT_NAME verbena-verilated UNITY_BUILD OFF
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/verbena)

verbena_layer(rtl
  SOURCES apb_master.cpp block_cache.cpp core.cpp core_history.cpp library.cpp project.cpp
          verilate.cpp wave.cpp
  SEES verbena::wire
  USES verbena::process verbena::text verbena_verilated fmt::fmt ${CMAKE_DL_LIBS})
