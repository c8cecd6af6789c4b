verbena_layer(sim
  SOURCES calendar.cpp crc.cpp packet.cpp parse.cpp register_bank.cpp serialize.cpp
  SEES verbena::wire PkgConfig::systemc
  USES PkgConfig::isal)
