#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "verbena/firmware/wire/sa_records.hpp"
#include "verbena/host/sm/configuration.hpp"
#include "verbena/host/sm/sa/query.hpp"

namespace verbena::sm {

using Notice = std::array<std::uint8_t, wire::sa::report::kBytes>;

// Which ports have asked, by InformInfo, to be told of which notices.
class Subscriptions {
 public:
  static constexpr std::size_t kMaxPerPort = 256;

  // A Set of InformInfo, which subscribes or unsubscribes its sender.
  void change(const Configuration& configuration, const Query& query, const wire::MadAddress& from,
              Answer& answer);
  // InformInfoRecords.
  void find(const Configuration& configuration, const Query& query, Answer& answer) const;
  // Drops the subscribers that have left the subnet.
  void adapt_to(const Configuration& configuration);

  bool empty() const { return by_port_.empty(); }
  // Those that want the notice and share a partition with its subject, which has `keys`.
  std::vector<wire::MadAddress> recipients(const Configuration& configuration, const Notice& notice,
                                           std::span<const PKey> keys) const;

 private:
  using InformInfo = std::array<std::uint8_t, wire::sa::inform_info::kBytes>;

  struct Subscription {
    InformInfo info{};
    wire::MadAddress address;
    bool trusted = false;
  };

  std::map<Guid, std::vector<Subscription>> by_port_;
};

}  // namespace verbena::sm
