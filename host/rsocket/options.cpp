#include "verbena/host/rsocket/options.hpp"

#include <algorithm>

#include "verbena/host/rsocket/rsocket.h"
#include "verbena/host/rsocket/system.hpp"

namespace verbena::rsocket {
namespace {

std::uint32_t at_least(int minimum, int value) {
  require(value >= minimum, EINVAL);
  return value;
}

// No write is longer than a buffer, so the upper limit keeps it within what every NIC carries.
std::uint32_t buffer_size(int bytes) {
  return std::min(at_least(2048, bytes), 1U << 30);
}

}  // namespace

void Options::set(int level, int name, int value) {
  if (level == SOL_SOCKET && name == SO_SNDBUF) {
    send_buffer = buffer_size(value);
  } else if (level == SOL_SOCKET && name == SO_RCVBUF) {
    receive_buffer = buffer_size(value);
  } else if (level == VRS_SOL_RDMA && name == VRS_SGL_SIZE) {
    sizes.sgl = floor_scaled_size(at_least(kStockSglSize, value));
  } else if (level == VRS_SOL_RDMA && name == VRS_IOMAP_SIZE) {
    sizes.iomap = floor_scaled_size(at_least(0, value));
  } else if (level == VRS_SOL_RDMA && name == VRS_EXTENDED) {
    encoding = value != 0 ? Encoding::kExtended : Encoding::kStock;
  } else {
    fail(ENOPROTOOPT);
  }
}

int Options::get(int level, int name) const {
  if (level == SOL_SOCKET && (name == SO_SNDBUF || name == SO_RCVBUF)) {
    return static_cast<int>(name == SO_SNDBUF ? send_buffer : receive_buffer);
  }
  if (level == VRS_SOL_RDMA && (name == VRS_SGL_SIZE || name == VRS_IOMAP_SIZE)) {
    return static_cast<int>(name == VRS_SGL_SIZE ? sizes.sgl : sizes.iomap);
  }
  require(level == VRS_SOL_RDMA && name == VRS_EXTENDED, ENOPROTOOPT);
  return encoding == Encoding::kExtended ? 1 : 0;
}

}  // namespace verbena::rsocket
