verbena_layer(nic
  SOURCES nic_chip.cpp receive_engine.cpp send_engine.cpp
          transport/queue_pair.cpp
          transport/rc_flow.cpp
          transport/requester.cpp
          transport/requester_recovery.cpp
          transport/responder.cpp
          transport/responder_replies.cpp
          transport/scheduler.cpp
          transport/transport_engine.cpp
  SEES verbena::chip)
