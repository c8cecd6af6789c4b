verbena_layer(sm
  SOURCES
    agents.cpp
    discovery.cpp
    lids.cpp
    port_setup.cpp
    qos_setup.cpp
    routing/fat_tree.cpp
    routing/loaded_tables.cpp
    routing/multicast.cpp
    routing/paths.cpp
    routing/ranking.cpp
    routing/spreading.cpp
    routing/switch_graph.cpp
    routing/unicast.cpp
    sa_client.cpp
    smp_queue.cpp
    subnet.cpp
    subnet_manager.cpp
    switch_setup.cpp
  SEES verbena::wire verbena::input
  USES fmt::fmt)
