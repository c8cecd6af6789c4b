#pragma once

#include <array>
#include <functional>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "verbena/host/driver/device.hpp"

namespace verbena::driver {

// What the driver knows of its chip and its end ports. It asks firmware, and again after each
// event.
class DeviceState {
 public:
  using Attribute = std::array<std::uint8_t, wire::smp::kDataBytes>;

  struct Port {
    Attribute node_info{};  // as seen through this port
    Attribute info{};
    Attribute vendor_info{};
    Attribute guids{};
    std::vector<PKey> pkeys;
    unsigned reregistrations = 0;  // that subnet managers have asked for
    unsigned outages = 0;          // how often it has left the active state

    LaneSpeed active_speed() const;
  };

  explicit DeviceState(Device& device) : device_(device) {}

  // Calls `then` once the rest is known, which may be at once. Nothing is asked before this.
  void when_known(std::function<void()> then);
  // There is one listener.
  void on_change(std::function<void()> listener) { listener_ = std::move(listener); }
  // For parts of the driver, which last as long as this does. They hear after the listener.
  void add_observer(std::function<void()> observer) { observers_.push_back(std::move(observer)); }

  const Attribute& description() const { return description_; }
  // Sets NodeDescription to the first 64 bytes of the text.
  void set_description(std::string_view text);
  const std::map<PortNumber, Port>& ports() const { return ports_; }

  // Sets IsSM. False if a subnet manager already runs on that port.
  bool claim_for_manager(PortNumber port);
  void release_from_manager(PortNumber port);

  void command_arrived(PortNumber port, const wire::Mad& mad);
  void chip_was_reset();
  // The host has no InfiniBand device, and so no ports.
  void no_chip_found();

 private:
  void start();
  void announce();
  void tell_firmware(PortNumber port);
  void ask(PortNumber port, wire::AttributeId attribute, std::uint32_t modifier = 0);
  void ask_about(PortNumber port);
  void take_answer(PortNumber port, const wire::Mad& answer);

  Device& device_;
  Attribute description_{};
  std::map<PortNumber, Port> ports_;
  std::set<PortNumber> managers_;
  std::set<PortNumber> stale_;
  std::uint32_t resets_ = 0;  // in each command, to tell answers from before the last
  unsigned unanswered_ = 0;
  bool started_ = false;
  bool known_ = false;
  std::vector<std::function<void()>> waiting_;
  std::function<void()> listener_;
  std::vector<std::function<void()>> observers_;
};

}  // namespace verbena::driver
