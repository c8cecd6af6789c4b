#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "verbena/firmware/wire/sa.hpp"
#include "verbena/host/sm/policy/pkeys.hpp"
#include "verbena/host/text/input_error.hpp"

// A partitions file as it was read.
namespace verbena::sm {

// One entry of a partition's list. A later one overrides an earlier one for the same port.
struct PartitionMember {
  enum class Kind : std::uint8_t { kPort, kManager, kAll, kAdapters, kSwitches, kRouters };

  Origin origin;
  Kind kind = Kind::kPort;
  Guid guid{};  // of a kPort
  bool full = false;
  bool at_index0 = false;
};

// A multicast group that exists from the start, and lasts.
struct PartitionGroup {
  Origin origin;
  Gid mgid;
  Mtu mtu = Mtu::k2048;
  wire::sa::Rate rate = wire::sa::Rate::k10;
  Sl sl{};
  std::uint32_t qkey = 0;
  std::uint32_t traffic_class = 0;
  std::uint32_t flow_label = 0;
};

// All the definitions that share a P_Key.
struct Partition {
  Origin origin;  // of the first
  std::string name;
  Sl sl{};  // of paths that no QoS level governs
  std::vector<PartitionGroup> groups;
};

struct Partitions {
  struct Entry {
    PKey partition{};
    PartitionMember member;
  };

  std::string file;
  // By P_Key, less its membership bit. The default partition is always there.
  std::map<PKey, Partition> by_pkey;
  // In the order of the file, after those that are implied: every port is a limited member of the
  // default partition, and the manager's a full one.
  std::vector<Entry> entries;
  // Of two partitions with one name, the first.
  std::map<std::string, PKey, std::less<>> by_name;

  std::optional<PKey> find(std::string_view name) const {
    const auto found = by_name.find(name);
    return found == by_name.end() ? std::nullopt : std::optional(found->second);
  }
};

}  // namespace verbena::sm
