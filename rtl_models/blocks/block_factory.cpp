#include "verbena/rtl_models/blocks/block_factory.hpp"

#include "verbena/rtl_models/blocks/crc32c/crc32c_model.hpp"
#include "verbena/rtl_models/blocks/credit_control/credit_control_model.hpp"
#include "verbena/rtl_models/blocks/mft/mft_model.hpp"
#include "verbena/rtl_models/blocks/tcb_memory/tcb_memory_model.hpp"
#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter_model.hpp"

namespace verbena::blocks {

std::unique_ptr<CreditControl> BlockFactory::credit_control(PortNumber /*port*/,
                                                            BufferSizes sizes) {
  return std::make_unique<CreditControlModel>(sizes);
}

std::unique_ptr<VlArbiter> BlockFactory::vl_arbiter(PortNumber /*port*/) {
  return std::make_unique<VlArbiterModel>();
}

std::unique_ptr<Mft> BlockFactory::mft(unsigned port_count) {
  return std::make_unique<MftModel>(port_count);
}

std::unique_ptr<TcbMemory> BlockFactory::tcb_memory() {
  return std::make_unique<TcbMemoryModel>();
}

std::unique_ptr<Crc32c> BlockFactory::crc32c() {
  return std::make_unique<Crc32cModel>();
}

}  // namespace verbena::blocks
