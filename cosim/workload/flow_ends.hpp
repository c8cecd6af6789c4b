#pragma once

#include "verbena/host/workload/path.hpp"
#include "verbena/rtl_models/nic/infiniband/messages.hpp"
#include "verbena/rtl_models/pcie/host_bus.hpp"

// The two ends of a flow, as every transport sees them.
namespace verbena::platform {

// One sender's messages.
class FlowSource {
 public:
  // The next message, or none if there will be no more. The one before ends at `previous_end`.
  virtual std::optional<SendRequest> next_message(Picoseconds previous_end) = 0;
  // To the destination of the message that next_message() gave last.
  virtual const traffic::Path& path() const = 0;
  // When that message arrived at the sender.
  virtual Picoseconds offered_at() const = 0;

 protected:
  ~FlowSource() = default;
};

// One host, for all the flows that it receives.
class FlowSink : public pcie::HostSink, public chip::MessageReceiver {
 protected:
  ~FlowSink() = default;
};

}  // namespace verbena::platform
