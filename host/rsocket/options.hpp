#pragma once

#include "verbena/host/rsocket/encoding.hpp"

namespace verbena::rsocket {

// What shapes a connection. An accepted socket has its listener's.
struct Options {
  std::uint32_t send_buffer = 512 * 1024;
  std::uint32_t receive_buffer = 512 * 1024;
  TableSizes sizes{.sgl = kStockSglSize};
  Encoding encoding = Encoding::kExtended;

  // By the names of setsockopt. A size is rounded down to one that can hold, or refused.
  void set(int level, int name, int value);
  int get(int level, int name) const;
};

}  // namespace verbena::rsocket
