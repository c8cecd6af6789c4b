# Run by `cmake --install`: installs ${headers} of ${source_folder}, and all that they include apart
# from the firmware's, which are installed whole.
set(installed)
while(headers)
  list(POP_FRONT headers header)
  list(APPEND installed ${header})
  cmake_path(GET header PARENT_PATH folder)
  file(INSTALL ${source_folder}/${header}
       DESTINATION ${CMAKE_INSTALL_PREFIX}/include/verbena/${folder})

  file(STRINGS ${source_folder}/${header} included REGEX "^#include \"verbena/")
  list(TRANSFORM included REPLACE "^#include \"verbena/([^\"]*)\".*" "\\1")
  list(FILTER included EXCLUDE REGEX "^firmware/")
  list(APPEND headers ${included})
  list(REMOVE_ITEM headers ${installed})
endwhile()
