verbena_layer(session
  SOURCES session.cpp
  SEES verbena::analysis verbena::trace)
