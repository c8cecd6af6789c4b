#pragma once

#include <cstdint>
#include <vector>

#include "verbena/cosim/platform/platform.hpp"
#include "verbena/cosim/report/job_result.hpp"
#include "verbena/cosim/workload/job_observer.hpp"

namespace verbena::platform {

// Sums a job's bytes where no choice of route or order could have avoided them: on each host's
// link, on the up-links of each host's switch, and on each rank's interconnect.
class LinkBound {
 public:
  LinkBound(const Platform& platform, const formats::Job& job);

  void add(const JobObserver::Posting& message);
  report::JobBound bound() const;

 private:
  struct Load {
    std::uint64_t out = 0;
    std::uint64_t in = 0;
  };

  struct RankLoads {
    NodeIndex leaf{};
    Load link;
    Load beyond_leaf;
    Load interconnect;
  };

  BitRate rate_of(PortRef port) const;
  BitRate up_link_rate(NodeIndex leaf) const;

  const Platform& platform_;
  const formats::Job& job_;
  std::vector<RankLoads> ranks_;
};

}  // namespace verbena::platform
