#pragma once

#include <memory>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "verbena/cosim/formats/topology.hpp"
#include "verbena/host/workload/path.hpp"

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

  // From now on, a pair that was granted no path of its own takes this one.
  void set_default(const traffic::Path& path) { default_ = path; }
  // The path that every pair so far was granted, or nothing if their service differs. Of their
  // rates it has the fastest, as the others have met a slow link.
  std::optional<traffic::Path> common_path() const {
    std::optional<traffic::Path> common;
    for (const auto& [pair, path] : paths_) {
      if (common && std::tie(path.sl, path.mtu, path.pkey_index) !=
                        std::tie(common->sl, common->mtu, common->pkey_index)) {
        return std::nullopt;
      }
      if (!common || path.rate_share > common->rate_share) {
        common = path;
      }
    }
    return common ? common : default_;
  }
  // Forgets the pairs, and gives all of them this path.
  void replace_all(const traffic::Path& path, std::size_t nodes) {
    kinds_ = std::make_shared<HostKinds>(nodes);
    paths_.clear();
    default_ = path;
  }

  void note_silence() { met_silence_ = true; }
  // Some path may be missing only because its query got no answer.
  bool met_silence() const { return met_silence_; }

  // Null if there is none.
  const traffic::Path* find(formats::NodeIndex from, formats::NodeIndex to) const {
    const auto found = paths_.find(key(from, to));
    if (found != paths_.end()) {
      return &found->second;
    }
    return default_ ? &*default_ : nullptr;
  }

 private:
  std::uint64_t key(formats::NodeIndex from, formats::NodeIndex to) const {
    return std::uint64_t{raw(kind_of(from))} << 32 | raw(kind_of(to));
  }

  std::shared_ptr<const HostKinds> kinds_;
  std::unordered_map<std::uint64_t, traffic::Path> paths_;
  std::optional<traffic::Path> default_;
  bool met_silence_ = false;
};

}  // namespace verbena::platform
