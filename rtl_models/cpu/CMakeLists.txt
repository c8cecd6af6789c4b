verbena_layer(cpu
  SOURCES cpu.cpp fiber.cpp line_coverage.cpp native_coverage.cpp native_cpu.cpp native_guard.cpp
          native_image.cpp native_location.cpp register_names.cpp source_frames.cpp
  SEES verbena::sim verbena::hal verbena::regs
  USES fmt::fmt PkgConfig::elfutils ${CMAKE_DL_LIBS})
