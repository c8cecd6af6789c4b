#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "verbena/cosim/formats/topology.hpp"
#include "verbena/host/traffic/path.hpp"

namespace verbena::platform {

// By node: the first host that the subnet administrator has no cause to tell from it.
using HostKinds = std::vector<formats::NodeIndex>;

// The paths that one flow was granted.
class FlowPaths {
 public:
  // Without `kinds`, each pair of hosts has its own.
  explicit FlowPaths(std::shared_ptr<const HostKinds> kinds) : kinds_(std::move(kinds)) {}

  formats::NodeIndex kind_of(formats::NodeIndex host) const {
    return kinds_ ? (*kinds_)[raw(host)] : host;
  }

  // Of two for the same kinds it keeps the faster, as the other has met a slow link.
  void add(formats::NodeIndex from, formats::NodeIndex to, const traffic::Path& path) {
    traffic::Path& kept = paths_.try_emplace(key(from, to), path).first->second;
    if (path.rate_share > kept.rate_share) {
      kept = path;
    }
  }

  void note_silence() { met_silence_ = true; }
  // Some path may be missing only because its query got no answer.
  bool met_silence() const { return met_silence_; }

  // Null if there is none.
  const traffic::Path* find(formats::NodeIndex from, formats::NodeIndex to) const {
    const auto found = paths_.find(key(from, to));
    return found == paths_.end() ? nullptr : &found->second;
  }

 private:
  std::uint64_t key(formats::NodeIndex from, formats::NodeIndex to) const {
    return std::uint64_t{raw(kind_of(from))} << 32 | raw(kind_of(to));
  }

  std::shared_ptr<const HostKinds> kinds_;
  std::unordered_map<std::uint64_t, traffic::Path> paths_;
  bool met_silence_ = false;
};

}  // namespace verbena::platform
