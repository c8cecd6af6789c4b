#pragma once

#include "verbena/host/driver/device_files.hpp"

namespace verbena::driver::toe {

// /dev/infiniband/offload0, whose commands abi.hpp has.
std::unique_ptr<File> open_offload_file(const Opening& opening);

}  // namespace verbena::driver::toe
