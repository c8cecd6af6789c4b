#pragma once

#include "verbena/host/driver/device_files.hpp"

namespace verbena::driver::cm {

// /dev/infiniband/rdma_cm, with the commands of Linux's ucma.
std::unique_ptr<File> open_cm_file(const Opening& opening);

}  // namespace verbena::driver::cm
