verbena_layer(pcie
  SOURCES config_space.cpp delivery_queue.cpp dma_port.cpp function.cpp host_bus.cpp interrupts.cpp
          message_ring.cpp submission_queue.cpp
  SEES verbena::sim verbena::regs)
