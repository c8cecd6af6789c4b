verbena_layer(sm
  SOURCES
    adaptive_manager.cpp
    adaptive_setup.cpp
    agents.cpp
    configuration.cpp
    congestion_defaults.cpp
    congestion_options.cpp
    congestion_setup.cpp
    discovery.cpp
    dragonfly_setup.cpp
    election.cpp
    groups.cpp
    lid_routes.cpp
    lids.cpp
    link_limits.cpp
    multicast_update.cpp
    partition_setup.cpp
    policy/memberships.cpp
    policy/number_set.cpp
    policy/port_groups.cpp
    policy/subnet_policy.cpp
    policy/subnet_policy_scopes.cpp
    port_setup.cpp
    qos_setup.cpp
    routing/adaptive_builder.cpp
    routing/adaptive_groups.cpp
    routing/channel_dependencies.cpp
    routing/derived_groups.cpp
    routing/dragonfly.cpp
    routing/fat_tree.cpp
    routing/kept_tables.cpp
    routing/loaded_tables.cpp
    routing/mending.cpp
    routing/multicast.cpp
    routing/packed_table.cpp
    routing/paths.cpp
    routing/paths_ahead.cpp
    routing/ranking.cpp
    routing/spreading.cpp
    routing/switch_graph.cpp
    routing/torus.cpp
    routing/unicast.cpp
    sa/administrator.cpp
    sa/member_records.cpp
    sa/multipath_records.cpp
    sa/path_records.cpp
    sa/query.cpp
    sa/reporter.cpp
    sa/services.cpp
    sa/subnet_records.cpp
    sa/subscriptions.cpp
    sa/table_read.cpp
    sa_client.cpp
    smp_queue.cpp
    subnet.cpp
    subnet_manager.cpp
    sweep.cpp
    switch_setup.cpp
    watch.cpp
  SEES verbena::wire verbena::text
  USES fmt::fmt)

verbena_program(verbena-sm
  SOURCES program/main.cpp program/umad_port.cpp
  USES verbena::sm verbena::qos CLI11::CLI11 PkgConfig::umad)
target_compile_definitions(verbena-sm PRIVATE VERBENA_VERSION="${PROJECT_VERSION}")
