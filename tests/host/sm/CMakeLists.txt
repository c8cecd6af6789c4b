verbena_test(sm
  SOURCES fabrics.cpp manager_test.cpp routing_test.cpp sweep_parts_test.cpp
  USES verbena::sm)
