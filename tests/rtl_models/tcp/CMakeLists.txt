verbena_test(tcp
  SOURCES tcp_pair.cpp acks_test.cpp flags_test.cpp recovery_test.cpp states_test.cpp
          streams_test.cpp timeouts_test.cpp uplink_test.cpp
  USES verbena::tcp)
