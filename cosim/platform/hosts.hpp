#pragma once

#include <memory>
#include <vector>

#include "verbena/cosim/formats/hardware.hpp"
#include "verbena/cosim/formats/topology.hpp"
#include "verbena/host/driver/driver.hpp"

namespace verbena::platform {

class Platform;

// The driver behind each chip. One is loaded when a program or a MAD first needs it.
class Hosts {
 public:
  explicit Hosts(Platform& platform);
  ~Hosts();

  // From 127.1.0.1, in the order of the topology.
  static Ipv4Address address_of(formats::NodeIndex node) {
    return Ipv4Address{0x7F01'0001 + raw(node)};
  }

  driver::Driver& driver(formats::NodeIndex node);
  // For a user whose callbacks must not come from another thread, such as the bridge.
  driver::Driver& driver_on_kernel_thread(formats::NodeIndex node);
  const formats::HostSettings& times_of(formats::NodeIndex node) const;

  std::uint64_t mads_sent(formats::NodeIndex node) const;
  std::size_t agent_count() const;
  std::size_t unfinished_mad_count() const;

 private:
  class Host;  // NOLINT(cppcoreguidelines-virtual-class-destructor): it is final

  Host& host(formats::NodeIndex node);

  Platform& platform_;
  std::vector<std::unique_ptr<Host>> hosts_;  // by node
};

}  // namespace verbena::platform
