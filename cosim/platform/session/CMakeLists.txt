verbena_layer(session
  SOURCES jobs.cpp session.cpp session_run.cpp
  SEES verbena::analysis verbena::trace
  USES verbena::process fmt::fmt)
