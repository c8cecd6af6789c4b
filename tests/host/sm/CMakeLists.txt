verbena_test(sm
  SOURCES adaptive_test.cpp fabrics.cpp manager_test.cpp routing_test.cpp sa_test.cpp
    sweep_parts_test.cpp
  USES verbena::sm)
