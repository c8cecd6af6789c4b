#pragma once

#include <functional>
#include <string>
#include <vector>

#include "verbena/cosim/workload/flows.hpp"

namespace verbena::platform {

// Has the hosts of TCP and iWARP flows join the IPoIB broadcast group, as they would at boot. It
// must last as long as the platform runs.
class InterfaceJoins {
 public:
  // `finished` is not called if there are none.
  InterfaceJoins(const Platform& platform, Hosts& hosts, const Flows& flows,
                 std::function<void()> finished = {});

  bool done() const { return pending_ == 0; }
  const std::vector<std::string>& failures() const { return failures_; }

 private:
  void joined(const std::string& host, OffloadStatus status);

  std::function<void()> finished_;
  std::size_t pending_ = 0;
  std::vector<std::string> failures_;
};

}  // namespace verbena::platform
