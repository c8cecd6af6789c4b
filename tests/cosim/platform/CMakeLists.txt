verbena_test(platform
  SOURCES agent_test.cpp card_test.cpp fault_test.cpp management_test.cpp out_of_order_test.cpp
          random_fabric_test.cpp transport_test.cpp uverbs_test.cpp
  USES verbena::session fmt::fmt)
verbena_test(sockets SOURCES socket_test.cpp USES verbena::session fmt::fmt)
verbena_test(iwarp SOURCES iwarp_test.cpp mpa_test.cpp USES verbena::session)
verbena_test(function SOURCES function_test.cpp USES verbena::session)
