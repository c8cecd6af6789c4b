#include "verbena/host/workload/tree_plan.hpp"

#include <algorithm>
#include <bit>
#include <vector>

namespace verbena::traffic {
namespace {

struct TreeNode {
  Peers parent;
  Peers children;
};

class Tree {
 public:
  explicit Tree(std::uint32_t ranks) : nodes_(ranks), depths_(ranks) {}

  const TreeNode& operator[](Rank rank) const { return nodes_[static_cast<std::size_t>(rank)]; }
  std::uint32_t depth() const { return std::ranges::max(depths_); }

  // The parent must be the root, or have been linked to its own.
  void link(Rank parent, Rank child) {
    nodes_[static_cast<std::size_t>(parent)].children.add(child);
    nodes_[static_cast<std::size_t>(child)].parent.add(parent);
    depths_[static_cast<std::size_t>(child)] = depths_[static_cast<std::size_t>(parent)] + 1;
  }

  void link_in_a_chain(const std::vector<Rank>& ranks) {
    for (std::size_t place = 1; place < ranks.size(); ++place) {
      link(ranks[place - 1], ranks[place]);
    }
  }

  // Member p, counted from 1, lies as high as p has trailing zeros. So every other member is a
  // leaf, and neighbours are close in the tree.
  static std::size_t top_of(const std::vector<Rank>& members) {
    return std::bit_floor(members.size());
  }

  void link_below(const std::vector<Rank>& members, std::size_t place) {
    const std::size_t reach = (std::size_t{1} << std::countr_zero(place)) / 2;
    std::size_t right_reach = reach;
    while (place + right_reach > members.size()) {
      right_reach /= 2;
    }
    for (const std::size_t child : {place - reach, place + right_reach}) {
      if (child != place) {
        link(members[place - 1], members[child - 1]);
        link_below(members, child);
      }
    }
  }

 private:
  std::vector<TreeNode> nodes_;
  std::vector<std::uint32_t> depths_;
};

Tree chain_along_ring(const RailLayout& layout, std::uint32_t rail) {
  std::vector<Rank> order = layout.ring(rail);
  std::ranges::rotate(order, std::ranges::find(order, Rank{0}));
  Tree tree(layout.ranks());
  tree.link_in_a_chain(order);
  return tree;
}

// One of NCCL's two binary trees, over the servers' ranks on a rail. The twin is shifted by one
// server, so that each server is a leaf in one of them. A server's other ranks form a chain below
// that on the rail. With `is_rooted`, rank 0 and its server stand above the tree of the others.
Tree binary_tree(const RailLayout& layout, std::uint32_t rail, bool is_twin, bool is_rooted) {
  std::vector<Rank> members;
  for (std::uint32_t server = is_rooted ? 1 : 0; server < layout.servers(); ++server) {
    members.push_back(layout.at(server, rail));
  }
  if (is_twin) {
    std::ranges::rotate(members, members.begin() + 1);
  }
  Tree tree(layout.ranks());
  if (is_rooted) {
    if (layout.at(0, rail) != Rank{0}) {
      tree.link(Rank{0}, layout.at(0, rail));
    }
    tree.link(layout.at(0, rail), members[Tree::top_of(members) - 1]);
  }
  tree.link_below(members, Tree::top_of(members));
  for (std::uint32_t server = 0; server < layout.servers(); ++server) {
    std::vector<Rank> chain{layout.at(server, rail)};
    for (std::uint32_t further = 1; further < layout.rails(); ++further) {
      if (const Rank rank = layout.at(server, rail + further); !is_rooted || rank != Rank{0}) {
        chain.push_back(rank);
      }
    }
    tree.link_in_a_chain(chain);
  }
  return tree;
}

class TreePlan final : public CollectivePlan {
 public:
  TreePlan(const Collective& collective, const RailLayout& layout)
      : buffer_{0, collective.bytes},
        goes_up_(collective.operation != Operation::kBroadcast),
        goes_down_(collective.operation != Operation::kReduce) {
    const bool is_rooted = goes_up_ != goes_down_;
    for (std::uint32_t rail = 0; rail < layout.rails(); ++rail) {
      if (collective.algorithm == Algorithm::kRing) {
        trees_.push_back(chain_along_ring(layout, rail));
        continue;
      }
      trees_.push_back(binary_tree(layout, rail, false, is_rooted));
      if (collective.operation != Operation::kBarrier) {
        trees_.push_back(binary_tree(layout, rail, true, is_rooted));
      }
    }
    // With this many chunks for each hop, filling a chain takes 1% of the time.
    constexpr std::uint64_t kChunksForAHop = 100;
    // Two children send to one parent at once. Larger chunks would fill their input buffers, and so
    // block what they send in the other tree.
    constexpr std::uint64_t kTreeChunkBytes = std::uint64_t{16} * 1024;
    const bool is_chain = collective.algorithm == Algorithm::kRing;
    const std::uint64_t hops = std::uint64_t{trees_.front().depth()} * (is_rooted ? 1 : 2);
    const std::uint64_t largest_part = chunks_in(buffer_.bytes, trees_.size());
    chunk_bytes_ = is_chain ? chunk_size(largest_part, hops * kChunksForAHop) : kTreeChunkBytes;
    chunks_ = chunks_in(largest_part, chunk_bytes_);
    // Enough to hide the hosts' latency at NDR.
    lead_ = std::min(chunks_, 2 * hops + (is_rooted ? 6 : 12));
    keeps_pace_with_twin_ = !goes_down_ && !is_chain;
  }

  std::uint32_t channels() const override { return static_cast<std::uint32_t>(trees_.size()); }
  std::uint32_t strands_in_channel() const override { return goes_up_ && goes_down_ ? 2 : 1; }

  std::uint64_t lead_over_twin() const override { return keeps_pace_with_twin_ ? lead_ : 0; }

  std::uint64_t length(Strand strand) const override {
    const TreeNode& node = trees_[strand.channel][strand.rank];
    if (strand.index == 1) {
      return node.parent.empty() || node.children.empty() ? 0 : chunks_;
    }
    return chunks_ + (goes_up_ && goes_down_ && node.children.empty() ? lead_ : 0);
  }

  Step step(Strand strand, std::uint64_t index) const override {
    const TreeNode& node = trees_[strand.channel][strand.rank];
    const ByteRange piece =
        buffer_.parts(strand.channel, 1, trees_.size()).chunk(index, chunk_bytes_);
    if (!goes_up_ || strand.index == 1) {
      return {node.parent, node.children, piece};
    }
    if (goes_down_ && node.parent.empty()) {
      return {node.children, node.children, piece};
    }
    if (goes_down_ && node.children.empty()) {
      return {index >= lead_ ? node.parent : Peers{}, index < chunks_ ? node.parent : Peers{},
              piece, true};
    }
    return {node.children, node.parent, piece, true};
  }

 private:
  ByteRange buffer_;
  bool goes_up_;
  bool goes_down_;
  std::vector<Tree> trees_;
  std::uint64_t chunk_bytes_;
  std::uint64_t chunks_;
  // A leaf sends only this many chunks ahead of the sums that have come back. Otherwise the leaves
  // would take the links from the chunks that are on their way down.
  std::uint64_t lead_;
  // In a reduce nothing comes back, so a leaf keeps pace with the sums that it passes on in the
  // other tree.
  bool keeps_pace_with_twin_;
};

}  // namespace

std::unique_ptr<CollectivePlan> make_tree_plan(const Collective& collective,
                                               const RailLayout& layout) {
  return std::make_unique<TreePlan>(collective, layout);
}

}  // namespace verbena::traffic
