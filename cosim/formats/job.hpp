#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "verbena/cosim/formats/topology.hpp"
#include "verbena/host/workload/collective.hpp"

namespace verbena::traffic {
class Schedule;
}

namespace verbena::formats {

struct Job {
  std::string name;
  // Its place in Scenario::flows. That flow has the job's hosts, SL and path query, and sends
  // nothing by itself: the job's messages travel on its paths and under its tags.
  std::size_t flow = 0;
  std::vector<NodeIndex> hosts;  // by rank; none is there twice
  Picoseconds start;
  // It has one of these two.
  std::optional<traffic::Collective> collective;
  std::shared_ptr<const traffic::Schedule> schedule;
};

struct ServerSettings {
  std::optional<BitRate> interconnect;  // of each rank, each way
};

}  // namespace verbena::formats
