verbena_layer(transport
  SOURCES queue_pair.cpp requester.cpp requester_recovery.cpp responder.cpp responder_replies.cpp
  SEES verbena::link)
