#pragma once

#include <memory>

#include "verbena/rtl_models/blocks/mft/mft.hpp"
#include "verbena/rtl_models/rtl/core.hpp"

namespace verbena::blocks {

// An empty table on `core`, beside the model if the core is in lockstep.
std::unique_ptr<Mft> make_mft_rtl(rtl::Core& core, unsigned port_count);

}  // namespace verbena::blocks
