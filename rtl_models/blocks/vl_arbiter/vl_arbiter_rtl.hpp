#pragma once

#include <memory>

#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter.hpp"
#include "verbena/rtl_models/rtl/core.hpp"

namespace verbena::blocks {

// Resets the core, which must outlive the result. In lockstep the model runs beside it.
std::unique_ptr<VlArbiter> make_vl_arbiter_rtl(rtl::Core& core);

}  // namespace verbena::blocks
