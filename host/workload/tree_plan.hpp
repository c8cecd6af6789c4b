#pragma once

#include <memory>

#include "verbena/host/workload/collective_plan.hpp"

namespace verbena::traffic {

// Chunks are summed on their way up to a root, copied on their way down from it, or both. That is
// the tree algorithm, and also a broadcast or reduce along a ring, which is a tree of one branch.
std::unique_ptr<CollectivePlan> make_tree_plan(const Collective& collective,
                                               const RailLayout& layout);

}  // namespace verbena::traffic
