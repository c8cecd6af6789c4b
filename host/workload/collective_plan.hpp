#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "verbena/host/workload/collective.hpp"
#include "verbena/host/workload/job_program.hpp"
#include "verbena/host/workload/rail_layout.hpp"

// Who sends what to whom in a collective, and after what.
namespace verbena::traffic {

// Some bytes of the buffer. A range that passes the buffer's end goes on at its start.
struct ByteRange {
  // The buffer's bytes are spread over the parts as evenly as can be.
  ByteRange parts(std::uint64_t first, std::uint64_t count, std::uint64_t of) const {
    const std::uint64_t start = bytes * first / of;
    return {offset + start, bytes * (first + count) / of - start};
  }
  // Empty if it lies past the end.
  ByteRange chunk(std::uint64_t index, std::uint64_t chunk_bytes) const {
    const std::uint64_t start = std::min(index * chunk_bytes, bytes);
    return {offset + start, std::min(chunk_bytes, bytes - start)};
  }

  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};

// At most two children in a tree of servers, and one in the server itself.
class Peers {
 public:
  void add(Rank rank) { ranks_.at(count_++) = rank; }
  bool empty() const { return count_ == 0; }
  const Rank* begin() const { return ranks_.data(); }
  const Rank* end() const { return ranks_.data() + count_; }

 private:
  std::array<Rank, 3> ranks_{};
  std::uint32_t count_ = 0;
};

// Waits for one message from each of `from`, and then sends `piece` to each of `to`.
struct Step {
  Peers from;
  Peers to;
  ByteRange piece;
  bool is_partial_sum = false;  // the receiver adds it to its own, and does not just store it
};

// A channel is one ring or tree, with its own part of the buffer. A rank has one or two strands in
// each channel, and a strand takes its steps in order. The messages of a channel between two ranks
// are matched in order. Steps are computed on demand, as a ring of n ranks has 2n² of them.
class CollectivePlan {
 public:
  struct Strand {
    Rank rank{};
    std::uint32_t channel = 0;
    std::uint32_t index = 0;  // within the channel
  };

  virtual ~CollectivePlan() = default;

  virtual std::uint32_t channels() const = 0;
  virtual std::uint32_t strands_in_channel() const = 0;
  virtual std::uint64_t length(Strand strand) const = 0;
  virtual Step step(Strand strand, std::uint64_t index) const = 0;
  // If not 0, channels come in pairs. A step that waits for no message is then at most this many
  // steps ahead of the rank's strand in the other channel.
  virtual std::uint64_t lead_over_twin() const { return 0; }
};

// As users write them.
std::string_view name_of(Operation operation);
std::string_view name_of(Algorithm algorithm);

// Those that apply. The first is the default.
std::vector<Algorithm> algorithms_for(Operation operation);

// Bus bandwidth over algorithm bandwidth, from doc/PERFORMANCE.md of NVIDIA's nccl-tests.
double bus_factor(Operation operation, std::uint32_t ranks);

// The algorithm must apply to the operation.
std::unique_ptr<CollectivePlan> make_plan(const Collective& collective, const RailLayout& layout);

// NCCL's step of 512 KiB, halved down to 32 KiB until `bytes` make `wanted` chunks. A pipeline
// needs many chunks to hide the time that it takes to fill.
std::uint64_t chunk_size(std::uint64_t bytes, std::uint64_t wanted);

// At least one, as even an empty buffer takes a message.
constexpr std::uint64_t chunks_in(std::uint64_t bytes, std::uint64_t chunk_bytes) {
  return std::max<std::uint64_t>(1, (bytes + chunk_bytes - 1) / chunk_bytes);
}

}  // namespace verbena::traffic
