verbena_layer(chip
  SOURCES chip.cpp host_interface.cpp link_layer.cpp mailbox.cpp
  SEES verbena::link verbena::pcie)
