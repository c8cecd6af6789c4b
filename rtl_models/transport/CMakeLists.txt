verbena_layer(transport
  SOURCES early_requests.cpp queue_pair.cpp reorder_window.cpp requester.cpp requester_recovery.cpp
          responder.cpp responder_replies.cpp selective_recovery.cpp
  SEES verbena::link)
