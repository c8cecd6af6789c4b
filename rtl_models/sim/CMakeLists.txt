verbena_layer(sim
  SOURCES calendar.cpp crc.cpp event_wheel.cpp packet.cpp parse.cpp register_bank.cpp serialize.cpp
          window_runner.cpp window_scheduler.cpp workers.cpp
  SEES verbena::wire PkgConfig::systemc
  USES PkgConfig::isal)
