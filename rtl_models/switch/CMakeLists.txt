verbena_layer(switch
  SOURCES adaptive_router.cpp marker.cpp switch_chip.cpp
          transactor/held_packets.cpp transactor/rtl_switch.cpp
          transactor/transactor.cpp
  SEES verbena::chip verbena::rtl
  USES fmt::fmt)
