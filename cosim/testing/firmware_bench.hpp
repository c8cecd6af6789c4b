#pragma once

#include <array>
#include <string>
#include <vector>

#include "verbena/cosim/platform/session.hpp"
#include "verbena/firmware/wire/smp_attributes.hpp"

namespace verbena::testing {

// A fabric in which one node runs the firmware under test. A test may make only one. Whatever lets
// time pass throws std::runtime_error, with the finding's text, if the firmware crashes or exits.
class FirmwareBench : private cpu::Observer {
 public:
  using SmpData = std::array<std::uint8_t, wire::smp::kDataBytes>;

  struct Response {
    wire::MadStatus status;
    SmpData data;
  };

  // Boots the fabric and brings its subnet up. `fabric` and `settings` are as for `verbena run`
  // and its --set.
  explicit FirmwareBench(const std::string& node, const std::string& fabric = "star:hosts=2",
                         std::vector<std::string> settings = {});
  virtual ~FirmwareBench() = default;

  // These send the node an SMP from the manager's host. They throw if no response comes.
  Response get(wire::AttributeId attribute, std::uint32_t modifier = 0);
  Response set(wire::AttributeId attribute, std::uint32_t modifier, const SmpData& data);
  void run_for(Picoseconds time);

  template <class Register>
  Register peek(unsigned port = 0, unsigned index = 0) {
    return platform().peek<Register>({node_, static_cast<PortNumber>(port)}, index);
  }
  // Each line that the firmware has logged, as "TEXT VALUE", and all that it sent to the UART.
  const std::vector<std::string>& log() const { return log_; }
  const std::string& uart() const { return uart_; }
  // The Notice of each trap that it has sent, repeats included.
  const std::vector<SmpData>& traps() const { return traps_; }

  // For faults and counters, such as platform().unplug(port(1)).
  platform::Platform& platform() { return *platform_; }
  formats::NodeIndex node() const { return node_; }
  formats::PortRef port(unsigned number) const { return {node_, static_cast<PortNumber>(number)}; }

 private:
  Response exchange(wire::Method method, wire::AttributeId attribute, std::uint32_t modifier,
                    const SmpData& data);
  void check_firmware() const;

  void accessed(const cpu::Access& access) override;
  void logged(Picoseconds time, std::string_view text, std::uint32_t value) override;
  void uart_sent(Picoseconds /*time*/, char byte) override { uart_ += byte; }

  formats::Scenario scenario_;
  formats::NodeIndex node_{};
  std::vector<std::string> log_;
  std::string uart_;
  std::vector<SmpData> traps_;
  platform::Platform* platform_ = nullptr;
  std::optional<platform::Session> session_;
};

// The image that the test program was given.
std::string& image_under_test();

}  // namespace verbena::testing
