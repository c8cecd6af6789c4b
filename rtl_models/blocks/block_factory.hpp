#pragma once

#include <memory>

#include "verbena/rtl_models/blocks/credit_control/credit_control.hpp"
#include "verbena/rtl_models/blocks/mft/mft.hpp"
#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter.hpp"

namespace verbena::blocks {

class Crc32c;
class TcbMemory;

// Makes one chip's blocks. These are the C++ models; override a method to put in something else.
class BlockFactory {
 public:
  virtual ~BlockFactory() = default;

  // False if no block that it makes can ever be busy.
  virtual bool may_make_rtl() const { return false; }
  virtual std::unique_ptr<CreditControl> credit_control(PortNumber port, BufferSizes sizes);
  virtual std::unique_ptr<VlArbiter> vl_arbiter(PortNumber port);
  virtual std::unique_ptr<Mft> mft(unsigned port_count);
  virtual std::unique_ptr<TcbMemory> tcb_memory();
  virtual std::unique_ptr<Crc32c> crc32c();
};

}  // namespace verbena::blocks
