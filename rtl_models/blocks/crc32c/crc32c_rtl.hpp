#pragma once

#include <memory>

#include "verbena/rtl_models/blocks/crc32c/crc32c.hpp"
#include "verbena/rtl_models/rtl/core.hpp"

namespace verbena::blocks {

// The RTL in `core`, with the model beside it if the core is in lockstep.
std::unique_ptr<Crc32c> make_crc32c_rtl(rtl::Core& core);

}  // namespace verbena::blocks
