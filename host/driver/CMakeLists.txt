verbena_layer(driver
  SOURCES device_files.cpp device_state.cpp driver.cpp file.cpp mad_layer.cpp port_counters.cpp
          rmpp.cpp sysfs.cpp workload_queues.cpp
          cm/abi.cpp cm/address.cpp cm/agent.cpp cm/channel.cpp cm/cm_file.cpp cm/endpoint.cpp
          cm/endpoint_connection.cpp cm/groups.cpp cm/local_port.cpp cm/manager.cpp cm/messages.cpp
          cm/port_table.cpp
          iwarp/iwarp_endpoint.cpp iwarp/mpa_connection.cpp
          offload/adapter.cpp offload/connection.cpp offload/connection_placement.cpp offload/interface.cpp
          offload/neighbours.cpp offload/offload_file.cpp offload/page_pods.cpp
          pci/function_driver.cpp pci/function_file.cpp pci/function_users.cpp pci/iommu_domain.cpp
          pci/message_queues.cpp pci/ring_memory.cpp
          uverbs/attributes.cpp uverbs/memory_commands.cpp uverbs/objects.cpp uverbs/qp_commands.cpp
          uverbs/queue_commands.cpp uverbs/space_with_holes.cpp
          uverbs/uverbs_file.cpp uverbs/verbs_device.cpp
  SEES verbena::regs verbena::wire
  USES fmt::fmt)
