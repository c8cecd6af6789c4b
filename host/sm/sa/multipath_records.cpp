#include "verbena/host/sm/sa/multipath_records.hpp"

#include <algorithm>
#include <vector>

#include "verbena/firmware/wire/sa_records.hpp"
#include "verbena/host/sm/sa/path_records.hpp"

namespace verbena::sm {
namespace {

namespace sa = wire::sa;
namespace path = sa::path_record;
namespace multipath = sa::multipath_record;

constexpr unsigned kMostPaths = 127;  // that NumbPath can ask for

// A query for PathRecords with the same demands. Its two GIDs are left to be filled in.
Query as_path_query(const Query& query) {
  Query paths{.requester = query.requester};
  const wire::Bytes record = sa::data(paths.mad);
  wire::mad::kMethod.set(paths.mad, wire::Method::kGetTable);
  std::copy_n(query.record().begin(), multipath::kPathFieldBytes,
              record.begin() + path::kRawTraffic.offset / 8);
  path::kServiceId.set(record, multipath::kServiceIdHigh.get(query.record())
                                       << multipath::kServiceIdLow.width |
                                   multipath::kServiceIdLow.get(query.record()));
  const ComponentMask shared = query.components() & ((1U << multipath::kPathComponents) - 1);
  sa::kComponentMask.set(
      paths.mad,
      shared * path::component::kRawTraffic | path::component::kSgid | path::component::kDgid |
          (query.has(multipath::component::kServiceId) ? path::component::kServiceId : 0));
  return paths;
}

wire::MadStatus check_multipath_query(const Configuration& configuration, const Query& query) {
  const unsigned sources = multipath::kSourceCount.get(query.record());
  const unsigned destinations = multipath::kDestinationCount.get(query.record());
  const bool has_half_an_id = (query.components() & multipath::component::kServiceId) != 0 &&
                              !query.has(multipath::component::kServiceId);
  if (!query.has(multipath::component::kCounts) || has_half_an_id) {
    return sa::kInsufficientComponents;
  }
  if (sources == 0 || destinations == 0) {
    return sa::kInvalidRequest;
  }
  if (sources + destinations > multipath::kMaxGids) {
    return sa::kNoResources;
  }
  for (unsigned index = 0; index < sources + destinations; ++index) {
    if (!configuration.find(multipath::gid(index).get(query.record()))) {
      return sa::kInvalidGid;
    }
  }
  return wire::MadStatus::kOk;
}

}  // namespace

// Pairs that share no port come first, and every pair gives one path before any gives a second.
void find_multipaths(const Configuration& configuration, const Groups& groups, const Query& query,
                     Answer& answer) {
  if (const auto status = check_multipath_query(configuration, query);
      status != wire::MadStatus::kOk) {
    return answer.fail(status);
  }
  const unsigned sources = multipath::kSourceCount.get(query.record());
  const unsigned destinations = multipath::kDestinationCount.get(query.record());
  Query paths = as_path_query(query);
  unsigned wanted = paths.given(path::kPathCount, path::component::kPathCount).value_or(kMostPaths);
  std::vector<std::vector<std::uint8_t>> by_pair;
  for (unsigned pair = 0; pair < sources * destinations; ++pair) {
    const unsigned from = pair % sources;
    const unsigned to = sources + (from + pair / sources) % destinations;
    path::kSgid.set(sa::data(paths.mad), multipath::gid(from).get(query.record()));
    path::kDgid.set(sa::data(paths.mad), multipath::gid(to).get(query.record()));
    Answer found(paths);
    find_paths(configuration, groups, paths, found);
    by_pair.emplace_back(found.records().begin(), found.records().end());
  }
  for (std::size_t round = 0; round < kMostPaths; ++round) {
    for (const wire::ConstBytes records : by_pair) {
      if (wanted != 0 && round * path::kBytes < records.size()) {
        answer.add(records.subspan(round * path::kBytes, path::kBytes));
        --wanted;
      }
    }
  }
}

}  // namespace verbena::sm
