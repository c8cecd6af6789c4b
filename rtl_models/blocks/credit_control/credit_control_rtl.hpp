#pragma once

#include <memory>

#include "verbena/rtl_models/blocks/credit_control/credit_control.hpp"
#include "verbena/rtl_models/rtl/core.hpp"

namespace verbena::blocks {

// The RTL in `core`, with the model beside it if the core is in lockstep.
std::unique_ptr<CreditControl> make_credit_control_rtl(rtl::Core& core, BufferSizes sizes);

}  // namespace verbena::blocks
