#include "verbena/host/workload/collective_plan.hpp"

#include "verbena/host/workload/exchange_plans.hpp"
#include "verbena/host/workload/tree_plan.hpp"

namespace verbena::traffic {

std::string_view name_of(Operation operation) {
  constexpr std::array kNames{"allreduce", "allgather", "reduce-scatter", "alltoall",
                              "broadcast", "reduce",    "barrier"};
  return kNames.at(static_cast<std::size_t>(operation));
}

std::string_view name_of(Algorithm algorithm) {
  constexpr std::array kNames{"ring", "tree", "halving-doubling", "pairwise"};
  return kNames.at(static_cast<std::size_t>(algorithm));
}

std::vector<Algorithm> algorithms_for(Operation operation) {
  using enum Algorithm;
  switch (operation) {
    case Operation::kAllReduce:
      return {kRing, kTree, kHalvingDoubling, kPairwise};
    case Operation::kAllGather:
    case Operation::kReduceScatter:
      return {kRing, kHalvingDoubling, kPairwise};
    case Operation::kAllToAll:
      return {kPairwise};
    case Operation::kBroadcast:
    case Operation::kReduce:
      return {kRing, kTree};
    case Operation::kBarrier:
      break;
  }
  return {kHalvingDoubling, kRing, kTree, kPairwise};
}

double bus_factor(Operation operation, std::uint32_t ranks) {
  if (operation == Operation::kBroadcast || operation == Operation::kReduce) {
    return 1;
  }
  return (operation == Operation::kAllReduce ? 2.0 : 1.0) * (ranks - 1) / ranks;
}

std::unique_ptr<CollectivePlan> make_plan(const Collective& collective, const RailLayout& layout) {
  const Operation operation = collective.operation;
  // A barrier has no bytes to spread over the rails.
  if (operation == Operation::kBarrier && layout.rails() > 1) {
    return make_plan(collective, RailLayout(layout.ranks()));
  }
  if (collective.algorithm == Algorithm::kTree || operation == Operation::kBroadcast ||
      operation == Operation::kReduce) {
    return make_tree_plan(collective, layout);
  }
  return make_exchange_plan(collective, layout);
}

std::uint64_t chunk_size(std::uint64_t bytes, std::uint64_t wanted) {
  constexpr std::uint64_t kKibibyte = 1024;
  std::uint64_t chunk = 512 * kKibibyte;
  while (chunk > 32 * kKibibyte && bytes / chunk < wanted) {
    chunk /= 2;
  }
  return chunk;
}

}  // namespace verbena::traffic
