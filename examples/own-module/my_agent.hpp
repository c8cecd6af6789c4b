#pragma once

#include <array>

#include "verbena/firmware/wire/smp_attributes.hpp"

// The least subnet management agent that gets a LID: one 4xQDR port, one VL, one P_Key.
class MyAgent {
 public:
  explicit MyAgent(verbena::Guid guid);

  // Turns a request into its response.
  void answer(verbena::wire::Mad& smp);

  verbena::Lid lid() const { return verbena::wire::port_info::kLid.get(port_info_); }
  verbena::PortState state() const { return verbena::wire::port_info::kState.get(port_info_); }
  void set_state(verbena::PortState state) {
    verbena::wire::port_info::kState.set(port_info_, state);
  }

 private:
  using Attribute = std::array<std::uint8_t, verbena::wire::smp::kDataBytes>;

  void set_port_info(verbena::wire::ConstBytes wanted);

  Attribute description_{"my adapter"};
  Attribute node_info_{};
  Attribute port_info_{};
  Attribute pkeys_{};
};
