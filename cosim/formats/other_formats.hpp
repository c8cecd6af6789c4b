#pragma once

#include <cstdint>

#include "verbena/host/text/text_file.hpp"

namespace verbena::formats {

enum class FabricFile : std::uint8_t { kTopology, kRoutes, kNodeNames };

// For a file that cannot be read as `wanted`. If it is in another format that InfiniBand's tools
// write, throws an InputError that names the format and says how to get a usable file.
void refuse_other_format(const TextFile& file, FabricFile wanted);

}  // namespace verbena::formats
