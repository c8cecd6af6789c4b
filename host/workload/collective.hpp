#pragma once

#include <cstdint>

#include "verbena/firmware/wire/units.hpp"

namespace verbena::traffic {

enum class Operation : std::uint8_t {
  kAllReduce,
  kAllGather,
  kReduceScatter,
  kAllToAll,
  kBroadcast,  // from rank 0
  kReduce,     // to rank 0
  kBarrier,
};

enum class Algorithm : std::uint8_t { kRing, kTree, kHalvingDoubling, kPairwise };

// What all the ranks of a job do together.
struct Collective {
  Operation operation = Operation::kAllReduce;
  Algorithm algorithm = Algorithm::kRing;
  std::uint64_t bytes = 0;  // a rank's whole buffer, as nccl-tests counts it
  std::uint32_t repeat = 1;
  Picoseconds compute;  // between repeats
};

}  // namespace verbena::traffic
