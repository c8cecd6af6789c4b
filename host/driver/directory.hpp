#pragma once

#include <cstdint>
#include <optional>

#include "verbena/firmware/wire/offload_ids.hpp"
#include "verbena/firmware/wire/sa.hpp"

namespace verbena::driver {

struct Driver;

// What IPoIB and ARP would tell a host. Each adapter has one address, in 127.0.0.0/8, so that its
// programs can also bind and reach it with the machine's own TCP and UDP.
class Directory {
 public:
  struct Entry {
    Ipv4Address address{};
    PortNumber port{};  // that has it
    Guid guid{};        // of that port
  };

  virtual Entry self() const = 0;
  // 127.0.0.1 is this host.
  virtual std::optional<Entry> find(Ipv4Address address) const = 0;
  // The driver of this host's first adapter, if that is not this one.
  virtual Driver* first_adapter() const { return nullptr; }

 protected:
  ~Directory() = default;
};

}  // namespace verbena::driver
