#pragma once

#include <algorithm>

#include "verbena/firmware/wire/mad.hpp"

namespace verbena::firmware {

// A Get or Set of one attribute. A handler takes a Set's values from data(), and in either case
// leaves there what now holds.
struct SmpRequest {
  wire::Mad& mad;
  PortNumber arrival_port;

  wire::AttributeId attribute() const { return wire::mad::kAttribute.get(mad); }
  std::uint32_t modifier() const { return wire::mad::kModifier.get(mad); }
  bool is_set() const { return wire::mad::kMethod.get(mad) == wire::Method::kSet; }
  wire::Bytes data() const { return wire::smp::data(mad); }
  // data(), cleared for the answer.
  wire::Bytes answer() const {
    std::fill(data().begin(), data().end(), 0);
    return data();
  }
};

// A LID-routed SMP that firmware sends unasked.
constexpr wire::Mad new_smp(wire::Method method, wire::AttributeId attribute) {
  wire::Mad smp{};
  wire::mad::kBaseVersion.set(smp, 1);
  wire::mad::kClass.set(smp, wire::MadClass::kLidRouted);
  wire::mad::kClassVersion.set(smp, 1);
  wire::mad::kMethod.set(smp, method);
  wire::mad::kAttribute.set(smp, attribute);
  return smp;
}

}  // namespace verbena::firmware
