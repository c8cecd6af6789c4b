verbena_layer(sim
  SOURCES calendar.cpp packet.cpp register_bank.cpp
  SEES verbena::wire PkgConfig::systemc)
