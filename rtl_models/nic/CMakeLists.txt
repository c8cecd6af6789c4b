verbena_layer(nic
  SOURCES ipoib_uplink.cpp nic_chip.cpp receive_engine.cpp send_engine.cpp
          congestion/limiters.cpp
          congestion/pacer.cpp
          congestion/source_meters.cpp
          host/host_queues.cpp
          host/regions.cpp
          host/rings.cpp
          host/work_formats.cpp
          host/work_queues.cpp
          iwarp/fpdu_writer.cpp
          iwarp/iwarp_engine.cpp
          iwarp/mpa.cpp
          iwarp/rdmap_receiver.cpp
          iwarp/rdmap_sender.cpp
          iwarp/rdmap_stream.cpp
          transport/queue_pair.cpp
          transport/rc_flow.cpp
          transport/requester.cpp
          transport/requester_recovery.cpp
          transport/responder.cpp
          transport/responder_replies.cpp
          transport/scheduler.cpp
          transport/transport_engine.cpp
  SEES verbena::chip verbena::tcp)
