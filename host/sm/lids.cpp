#include "verbena/host/sm/lids.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

namespace verbena::sm {
namespace {

constexpr unsigned kLmcValues = 8;

class LidSpace {
 public:
  explicit LidSpace(unsigned size) : taken_(size) { taken_[raw(kNoLid)] = true; }

  bool claim(Port& port, Lid base) {
    const unsigned first = raw(base);
    const unsigned end = first + port.lid_count();
    if (first % port.lid_count() != 0 || end > taken_.size() ||
        std::any_of(taken_.begin() + first, taken_.begin() + end, std::identity{})) {
      return false;
    }
    std::fill(taken_.begin() + first, taken_.begin() + end, true);
    port.lid = base;
    return true;
  }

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

}  // namespace

std::optional<std::string> assign_lids(Subnet& subnet, const LidsByGuid& preferred) {
  const unsigned size = forwardable_lids(subnet);
  LidSpace space(size);
  std::vector<PortRef> waiting = subnet.end_ports();
  const std::size_t end_ports = waiting.size();
  const auto serve = [&](auto claim) {
    std::erase_if(waiting, [&](PortRef ref) { return claim(subnet[ref]); });
  };

  // In a conflict, a port that carries traffic wins over a newcomer.
  serve([&](Port& port) {
    return port.state() == PortState::kActive && space.claim(port, port.lid);
  });
  serve([&](Port& port) { return space.claim(port, port.lid); });
  serve([&](Port& port) {
    const auto wish = preferred.find(port.guid);
    return wish != preferred.end() && space.claim(port, wish->second);
  });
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

}  // namespace verbena::sm
