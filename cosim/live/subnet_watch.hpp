#pragma once

#include <optional>
#include <vector>

#include "verbena/cosim/live/opensm.hpp"
#include "verbena/cosim/platform/session.hpp"
#include "verbena/cosim/replay/recorder.hpp"

namespace verbena::live {

// Tells when a subnet manager that is a program has made the subnet ready for the flows.
class SubnetWatch {
 public:
  // Without `opensm` the manager is the user's, and the subnet is up when all its ports are active.
  SubnetWatch(platform::Session& session, OpenSm* opensm, recording::Recorder* recorder);

  // Ask again soon, until it is.
  bool is_ready();

 private:
  bool subnet_is_up();

  platform::Session& session_;
  OpenSm* opensm_;
  recording::Recorder* recorder_;
  std::vector<formats::PortRef> inactive_;
  const platform::GroupJoins* joins_ = nullptr;
  Picoseconds joined_at_ = kNever;
  Picoseconds settling_time_;
};

}  // namespace verbena::live
