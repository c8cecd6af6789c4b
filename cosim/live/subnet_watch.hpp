#pragma once

#include <optional>
#include <vector>

#include "verbena/cosim/live/opensm.hpp"
#include "verbena/cosim/platform/session.hpp"
#include "verbena/cosim/replay/recorder.hpp"

namespace verbena::live {

// Detects when an external subnet manager has made the subnet ready for the flows.
class SubnetWatch {
 public:
  // If `opensm` is null, the user runs the manager, and the subnet counts as up when all its ports
  // are Active.
  SubnetWatch(platform::Session& session, OpenSm* opensm, recording::Recorder* recorder);

  // Poll this until it is true. It declares the subnet up to the session, and then waits for the
  // multicast joins and for adaptive routing.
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
