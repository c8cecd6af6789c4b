#pragma once

#include <memory>

#include "verbena/rtl_models/blocks/tcb_memory/tcb_memory.hpp"
#include "verbena/rtl_models/rtl/core.hpp"

namespace verbena::blocks {

// An empty memory on `core`, beside the model if the core is in lockstep.
std::unique_ptr<TcbMemory> make_tcb_memory_rtl(rtl::Core& core);

}  // namespace verbena::blocks
