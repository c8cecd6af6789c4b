#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <tuple>

#include "verbena/firmware/wire/sa_records.hpp"
#include "verbena/host/sm/configuration.hpp"
#include "verbena/host/sm/sa/query.hpp"

namespace verbena::sm {

// The registered ServiceRecords. Leases are checked when a request comes, so they need no timer.
class Services {
 public:
  static constexpr std::size_t kCapacity = 65'536;

  // Get, GetTable, Set or Delete.
  void serve(const Configuration& configuration, Picoseconds now, const Query& query,
             Answer& answer);

 private:
  using ServiceRecord = std::array<std::uint8_t, wire::sa::service_record::kBytes>;
  using Id = std::tuple<std::uint64_t, Gid, PKey>;

  struct Service {
    ServiceRecord record{};
    std::optional<std::int64_t> expiry;  // in seconds
  };

  static Id id_of(wire::ConstBytes record);
  void add(std::int64_t second, const Query& query, Answer& answer);
  void remove(const Query& query, Answer& answer);
  void find(const Configuration& configuration, const Query& query, Answer& answer) const;

  std::map<Id, Service> services_;
  std::int64_t checked_at_ = 0;  // the second
};

}  // namespace verbena::sm
