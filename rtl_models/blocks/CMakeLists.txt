verbena_layer(blocks
  SOURCES block_factory.cpp credit_control/credit_control_model.cpp mft/mft_model.cpp
          vl_arbiter/vl_arbiter_model.cpp
  SEES verbena::regs)
