#include "verbena/host/workload/rail_layout.hpp"

#include <algorithm>

namespace verbena::traffic {

RailLayout::RailLayout(std::uint32_t ranks) {
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    ranks_.push_back(Rank{rank});
  }
}

RailLayout::RailLayout(const std::vector<std::vector<Rank>>& servers) {
  for (const std::vector<Rank>& server : servers) {
    ranks_.insert(ranks_.end(), server.begin(), server.end());
  }
  const auto is_like_first = [&](const auto& server) { return server.size() == servers[0].size(); };
  if (servers.size() > 1 && std::ranges::all_of(servers, is_like_first)) {
    rails_ = static_cast<std::uint32_t>(servers[0].size());
  } else {
    std::ranges::sort(ranks_);
  }
}

// A ring must leave a server by another rank than it came in by, so it alternates between two
// rails. An odd number of servers needs a third to close it; with two rails, one hop changes rails.
std::vector<Rank> RailLayout::ring(std::uint32_t index) const {
  const auto entry_of = [&](std::uint32_t server) {
    const bool is_odd_one_out = server + 1 == servers() && server % 2 == 0;
    return (index + (is_odd_one_out ? 2 : server % 2)) % rails_;
  };
  std::vector<Rank> order;
  order.reserve(ranks());
  for (std::uint32_t server = 0; server < servers(); ++server) {
    const std::uint32_t entry = entry_of(server);
    const std::uint32_t exit = entry_of((server + 1) % servers());
    const std::uint32_t stride = exit == (entry + 1) % rails_ ? rails_ - 1 : 1;
    for (std::uint32_t hops = 0; hops < rails_; ++hops) {
      if (const std::uint32_t rail = (entry + hops * stride) % rails_; hops == 0 || rail != exit) {
        order.push_back(at(server, rail));
      }
    }
    if (exit != entry) {
      order.push_back(at(server, exit));
    }
  }
  return order;
}

}  // namespace verbena::traffic
