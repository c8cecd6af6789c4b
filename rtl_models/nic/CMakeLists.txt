add_subdirectory(tcp)

verbena_layer(nic
  SOURCES nic_chip.cpp
          congestion/limiters.cpp
          congestion/rate_limiter.cpp
          congestion/source_meters.cpp
          host_bus/host_queues.cpp
          host_bus/posted_writes.cpp
          host_bus/memory_keys.cpp
          host_bus/protected_memory.cpp
          host_bus/rings.cpp
          host_bus/work_formats.cpp
          host_bus/work_queues.cpp host_bus/write_burst.cpp
          infiniband/light_requesters.cpp
          infiniband/light_responders.cpp
          infiniband/send_scheduler.cpp
          infiniband/transport_engine.cpp
          ipoib/ipoib_uplink.cpp
          iwarp/fpdu_writer.cpp
          iwarp/iwarp_engine.cpp
          iwarp/mpa.cpp
          iwarp/rdmap_receiver.cpp
          iwarp/rdmap_sender.cpp
          iwarp/rdmap_stream.cpp
  SEES verbena::chip verbena::transport verbena::tcp)
