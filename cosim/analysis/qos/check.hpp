#pragma once

#include <string>
#include <vector>

#include "verbena/cosim/formats/scenario.hpp"

namespace verbena::qos_tools {

struct Remark {
  enum class Kind : std::uint8_t {
    kError,    // the files cannot work as they are
    kWarning,  // they work, but likely not as meant
    kNote
  };

  Kind kind = Kind::kWarning;
  Origin origin;
  std::string text;
};

// Checks a scenario's QoS options, policy and partitions. With an empty topology it reports only
// what would be wrong on any fabric. Remarks are sorted by file and line.
std::vector<Remark> check(const formats::Scenario& scenario);

// FILE:LINE: KIND: TEXT
std::string to_string(const Remark& remark);

}  // namespace verbena::qos_tools
