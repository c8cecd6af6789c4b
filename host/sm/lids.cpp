#include "verbena/host/sm/lids.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace verbena::sm {
namespace {

constexpr unsigned kLmcValues = 8;

class LidSpace {
 public:
  explicit LidSpace(unsigned size) : taken_(size) { taken_[raw(kNoLid)] = true; }

  bool take(LidRange range) {
    const unsigned count = 1U << range.lmc;
    const unsigned first = raw(range.base);
    if (first % count != 0 || first + count > taken_.size() ||
        std::any_of(taken_.begin() + first, taken_.begin() + first + count, std::identity{})) {
      return false;
    }
    std::fill_n(taken_.begin() + first, count, true);
    return true;
  }

  void release(LidRange range) {
    std::fill_n(taken_.begin() + raw(range.base), 1U << range.lmc, false);
    searched_ = {};
  }

  bool claim(Port& port, LidRange range) {
    if (!take(range)) {
      return false;
    }
    port.lid = range.base;
    port.lmc = range.lmc;
    return true;
  }

  bool claim(Port& port, Lid base) { return claim(port, {base, port.lmc}); }

  bool claim_lowest(Port& port) {
    for (unsigned& base = searched_[port.lmc]; base < taken_.size(); base += port.lid_count()) {
      if (claim(port, static_cast<Lid>(base))) {
        return true;
      }
    }
    return false;
  }

 private:
  std::vector<bool> taken_;
  std::array<unsigned, kLmcValues> searched_{};  // by LMC: no range below this is free
};

// Counting LID 0.
unsigned forwardable_lids(const Subnet& subnet) {
  unsigned count = raw(kLastUnicastLid) + 1;
  for (const Node& node : subnet.nodes) {
    if (const unsigned capacity = wire::switch_info::kLinearFdbCap.get(node.switch_info)) {
      count = std::min(count, capacity);
    }
  }
  return count;
}

std::vector<LidRange> reserve_for_absent(const Subnet& subnet, const LidHistory& history,
                                         LidSpace& space) {
  std::vector<LidRange> reserved;
  const auto present = subnet.end_ports_by_guid();
  for (const auto& [guid, range] : history) {
    if (!present.contains(guid) && space.take(range)) {
      reserved.push_back(range);
    }
  }
  return reserved;
}

}  // namespace

std::optional<std::string> assign_lids(Subnet& subnet, const LidsByGuid& preferred,
                                       const LidHistory& history) {
  const unsigned size = forwardable_lids(subnet);
  LidSpace space(size);
  std::vector<PortRef> waiting = subnet.end_ports();
  const std::size_t end_ports = waiting.size();
  const auto serve = [&](auto claim) {
    std::erase_if(waiting, [&](PortRef ref) { return claim(subnet[ref]); });
  };

  const auto claim_former = [&](Port& port) {
    const auto former = history.find(port.guid);
    return former != history.end() && space.claim(port, former->second);
  };

  // In a conflict, a port that carries traffic wins over a newcomer.
  serve([&](Port& port) {
    return port.state() == PortState::kActive && space.claim(port, port.lid);
  });
  serve([&](Port& port) {
    const auto former = history.find(port.guid);
    return former != history.end() && (!is_unicast(port.lid) || port.lid == former->second.base) &&
           claim_former(port);
  });
  const std::vector<LidRange> reserved = reserve_for_absent(subnet, history, space);
  serve([&](Port& port) { return space.claim(port, port.lid); });
  serve(claim_former);
  serve([&](Port& port) {
    const auto wish = preferred.find(port.guid);
    return wish != preferred.end() && space.claim(port, wish->second);
  });
  serve([&](Port& port) { return space.claim_lowest(port); });
  for (const LidRange range : reserved) {
    space.release(range);
  }
  serve([&](Port& port) { return space.claim_lowest(port); });
  serve([&](Port& port) {
    port.lid = kNoLid;
    port.lmc = 0;
    return space.claim_lowest(port);
  });

  if (waiting.empty()) {
    return std::nullopt;
  }
  return fmt::format("out of LIDs: the subnet's {} leave {} of its {} end ports without one",
                     size - 1, waiting.size(), end_ports);
}

void remember_lids(const Subnet& subnet, LidHistory& history) {
  LidSpace space(raw(kLastUnicastLid) + 1);
  LidHistory updated;
  for (const PortRef ref : subnet.end_ports()) {
    const Port& port = subnet[ref];
    space.take(updated[port.guid] = {port.lid, port.lmc});
  }
  for (const auto& [guid, range] : history) {
    if (!updated.contains(guid) && space.take(range)) {
      updated[guid] = range;
    }
  }
  history = std::move(updated);
}

}  // namespace verbena::sm
