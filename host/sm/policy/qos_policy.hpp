#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "verbena/firmware/wire/sa.hpp"
#include "verbena/host/sm/options.hpp"
#include "verbena/host/sm/policy/number_set.hpp"
#include "verbena/host/text/input_error.hpp"

// A QoS policy file as it was read. Sets of P_Keys hold partitions: no membership bit.
namespace verbena::sm {

using Sl2VlTable = std::array<Vl, kServiceLevels>;

// Indices into QosPolicy::groups.
using GroupList = std::vector<std::size_t>;

// A value and its line.
template <class Value>
struct Stated {
  Value value;
  Origin origin;
};

struct PortName {
  std::string description;
  PortNumber port{};
};

// The ports that any of its keys name.
struct QosGroup {
  Origin origin;
  std::string name;  // empty for one that a line of qos-ulps implies
  std::string use;
  std::vector<Stated<NumberSet>> guids;
  std::vector<Stated<PortName>> port_names;
  std::vector<Stated<std::string>> partitions;
  std::vector<Stated<NumberSet>> pkeys;
  std::set<NodeType> node_types;
  bool has_manager = false;  // SELF
};

// Selects the ports of `groups` and those cabled to `across`, and sets what it gives.
struct VlarbScope {
  Origin origin;
  GroupList groups;
  GroupList across;
  std::optional<std::vector<ArbitrationEntry>> high;
  std::optional<std::vector<ArbitrationEntry>> low;
  std::optional<std::uint8_t> high_limit;
};

// Selects pairs of an input and an output. Each key that is not empty narrows the choice.
struct Sl2VlScope {
  Origin origin;
  GroupList groups;
  GroupList across_from;
  GroupList across_to;
  NumberSet from;
  NumberSet to;
  Sl2VlTable table{};
};

struct QosLevel {
  Origin origin;
  std::string name;  // empty for one that a line of qos-ulps implies
  std::string use;
  Sl sl{};
  std::optional<Mtu> mtu_limit;
  std::optional<wire::sa::Rate> rate_limit;
  std::optional<std::uint8_t> packet_life;
  NumberSet pkeys;
  NumberSet path_bits;  // without effect, as in OpenSM
  std::optional<std::uint8_t> traffic_class;
  std::optional<std::uint64_t> serial_number;
};

// Each criterion that is not empty must hold.
struct MatchRule {
  Origin origin;
  std::string use;  // of a line of qos-ulps, its text before the colon
  bool is_ulp = false;
  bool is_ipoib = false;
  GroupList sources;
  GroupList destinations;
  NumberSet service_ids;
  NumberSet qos_classes;
  NumberSet pkeys;
  std::size_t level = 0;  // in QosPolicy::levels
};

struct QosPolicy {
  std::string file;
  std::vector<QosGroup> groups;  // of two with one name, as of two levels, the first counts
  std::vector<VlarbScope> vlarb_scopes;
  std::vector<Sl2VlScope> sl2vl_scopes;
  std::vector<QosLevel> levels;
  std::vector<MatchRule> rules;  // in the order in which they are tried: qos-ulps last
  std::size_t default_level = 0;
  // What Verbena accepts but makes OpenSM drop the whole file, each as a sentence.
  std::vector<Stated<std::string>> refused_by_opensm;

  bool has_scopes() const { return !vlarb_scopes.empty() || !sl2vl_scopes.empty(); }
};

}  // namespace verbena::sm
