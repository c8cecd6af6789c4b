#pragma once

#include <functional>
#include <optional>

#include "verbena/firmware/wire/link.hpp"
#include "verbena/firmware/wire/offload_ids.hpp"
#include "verbena/host/driver/device.hpp"

namespace verbena::driver {

// The queues between a host and its card's TCP side. wire/cpl.hpp has their messages.
class OffloadDevice : public virtual DmaMapper {
 public:
  using ResponseHandler = std::function<void(wire::ConstBytes message)>;

  // What its administrator has configured.
  struct Settings {
    std::optional<Ipv4Address> ethernet_address;  // none on IPoIB
    unsigned ethernet_mtu = 0;
    std::uint32_t receive_buffer = 0;
    bool markers = false;
    bool crc = true;
    Mtu fabric_mtu = Mtu::k4096;  // IPoIB keeps to it, even if the broadcast group's is larger
  };

  virtual Settings settings() const = 0;
  // Copies one whole work request. Those of one connection are obeyed in order, and none is lost.
  virtual void post(wire::ConstBytes work_request) = 0;
  // It is never called from within post().
  virtual void set_response_handler(ResponseHandler handler) = 0;

 protected:
  ~OffloadDevice() = default;
};

}  // namespace verbena::driver
