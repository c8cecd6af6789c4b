#pragma once

#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "verbena/cosim/workload/flows.hpp"

namespace verbena::qos_tools {

// How QoS treats one kind of traffic between two hosts: the matching rule, the path and each hop.
struct Explanation {
  // A rule or a level.
  struct Clause {
    Origin origin;
    std::string name;  // of a rule, its `use`
  };

  struct PassedRule {
    Clause rule;
    std::string why;
  };

  struct Hop {
    formats::PortRef port;
    Vl vl{};
    BitRate link;
    double guaranteed_share = 0;      // when every VL is busy
    double share_among_flows = 0;     // when those that the scenario's flows use here are
    double offered_load = 0;          // by those flows, as a share of the link
    std::vector<std::string> rivals;  // the flows on other VLs
  };

  std::string flow;  // empty for a query of the user's
  formats::NodeIndex from{};
  formats::NodeIndex to{};
  traffic::PathQuery query;
  std::vector<PassedRule> passed_rules;
  std::optional<Clause> rule;
  std::optional<Clause> level;
  std::optional<traffic::Path> path;
  PKey pkey{};  // of the path
  std::vector<Hop> hops;
  std::vector<std::string> notes;
};

// Explains each flow from index `first_probe` on. These probes have one sender and one receiver
// each; the flows before them are the scenario's, which compete for the links. All must have been
// started. `engine` is the one with which OpenSM routed, if it did.
std::vector<Explanation> explain(const platform::Platform& platform, const platform::Flows& flows,
                                 std::size_t first_probe, std::string_view engine);

void write_text(const formats::Topology& topology, std::span<const Explanation> explanations,
                std::ostream& out);
void write_json(const formats::Topology& topology, std::span<const Explanation> explanations,
                std::ostream& out);

}  // namespace verbena::qos_tools
