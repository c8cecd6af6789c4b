#pragma once

#include <functional>

#include "verbena/firmware/agents/smp_request.hpp"

namespace verbena::platform {

// The subnet management agent (SMA) of a user's module. The node's firmware follows directed routes
// and checks the M_Key, and then hands each Get and Set to this.
//
// It is called from Verbena's own process, which runs ahead of the kernel's time, so it must not
// wait().
class ModuleAgent {
 public:
  // Verbena's own SMA, which programs the link layer.
  using StandardAgent = std::function<wire::MadStatus(const firmware::SmpRequest&)>;

  // At power-on, and after each power cycle.
  virtual void reset() {}
  // Leaves the answer in request.data(). What it does not implement, it passes to `standard`.
  virtual wire::MadStatus answer(const firmware::SmpRequest& request,
                                 const StandardAgent& standard) = 0;

 protected:
  ~ModuleAgent() = default;
};

}  // namespace verbena::platform
