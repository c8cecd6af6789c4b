#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "verbena/cosim/formats/scenario.hpp"

namespace verbena::platform {

// What joins the ranks inside a server, such as NVLink: a switch that never blocks, with one link
// to each rank. A link carries whole messages in order, for all the jobs on its host.
class Interconnect {
 public:
  explicit Interconnect(const formats::Scenario& scenario)
      : topology_(scenario.topology),
        rate_(scenario.servers.interconnect),
        links_(rate_ ? topology_.nodes.size() : 0) {}

  bool joins(formats::NodeIndex a, formats::NodeIndex b) const {
    return rate_ && topology_.server_of(a) == topology_.server_of(b);
  }
  Picoseconds time_for(std::uint64_t bytes) const { return rate_->time_for(bytes); }

  // Each books one direction of a host's link, and returns when the first byte passes.
  Picoseconds book_sending(formats::NodeIndex host, Picoseconds earliest, std::uint64_t bytes) {
    return book(links_[raw(host)].out_free_at, earliest, bytes);
  }
  Picoseconds book_receiving(formats::NodeIndex host, Picoseconds earliest, std::uint64_t bytes) {
    return book(links_[raw(host)].in_free_at, earliest, bytes);
  }

 private:
  struct Link {
    Picoseconds out_free_at;
    Picoseconds in_free_at;
  };

  Picoseconds book(Picoseconds& free_at, Picoseconds earliest, std::uint64_t bytes) const {
    const Picoseconds start = std::max(free_at, earliest);
    free_at = start + time_for(bytes);
    return start;
  }

  const formats::Topology& topology_;
  std::optional<BitRate> rate_;
  std::vector<Link> links_;  // by node
};

}  // namespace verbena::platform
