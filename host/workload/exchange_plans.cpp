#include "verbena/host/workload/exchange_plans.hpp"

#include <algorithm>
#include <bit>
#include <vector>

namespace verbena::traffic {
namespace {

// The buffer has one block for each rank. An all-reduce is a reduce-scatter and then an all-gather,
// and a barrier is an all-gather of nothing.
class ExchangePlan : public CollectivePlan {
 public:
  std::uint32_t channels() const override { return 1; }
  std::uint32_t strands_in_channel() const override { return 1; }
  std::uint64_t length(Strand /*strand*/) const override { return (rounds() + 1) * chunks_; }

  // A chunk of one round waits only for the same chunk of the round before.
  Step step(Strand strand, std::uint64_t index) const override {
    const auto round = static_cast<std::uint32_t>(index / chunks_);
    Step next;
    if (round > 0) {
      next.from.add(exchange_in(strand, round - 1).from);
    }
    if (round < rounds()) {
      const Exchange made = exchange_in(strand, round);
      next.to.add(made.to);
      next.piece = made.sent.chunk(index % chunks_, chunk_bytes_);
      next.is_partial_sum = round < scatter_rounds_ && operation_ != Operation::kAllToAll;
    }
    return next;
  }

 protected:
  struct Exchange {
    Rank to;
    Rank from;
    ByteRange sent;
  };

  ExchangePlan(const Collective& collective, std::uint32_t ranks, std::uint32_t rounds_in_phase)
      : operation_(collective.operation),
        buffer_{0, collective.bytes},
        ranks_(ranks),
        chunk_bytes_(std::max<std::uint64_t>(collective.bytes, 1)) {
    const bool scatters =
        operation_ == Operation::kReduceScatter || operation_ == Operation::kAllToAll;
    scatter_rounds_ = scatters || operation_ == Operation::kAllReduce ? rounds_in_phase : 0;
    gather_rounds_ = scatters ? 0 : rounds_in_phase;
  }

  // Without this, a round is one message.
  void cut_into_chunks(std::uint64_t round_bytes, std::uint64_t largest_chunk) {
    // While one chunk is on the wire, the others wait out the hosts' latency.
    constexpr std::uint64_t kChunksInARound = 4;
    chunk_bytes_ = std::min(chunk_size(round_bytes, kChunksInARound), largest_chunk);
    chunks_ = chunks_in(round_bytes, chunk_bytes_);
  }

  std::uint32_t ranks() const { return ranks_; }
  std::uint64_t largest_block() const { return chunks_in(buffer_.bytes, ranks_); }
  ByteRange blocks(std::uint32_t first, std::uint32_t count = 1) const {
    return buffer_.parts(first, count, ranks_);
  }
  std::uint32_t after(std::uint32_t place, std::uint32_t distance) const {
    return (place + distance) % ranks_;
  }
  std::uint32_t before(std::uint32_t place, std::uint32_t distance) const {
    return (place + ranks_ - distance) % ranks_;
  }

 private:
  virtual Exchange scatter(Strand strand, std::uint32_t round) const = 0;
  virtual Exchange gather(Strand strand, std::uint32_t round) const = 0;

  std::uint64_t rounds() const { return scatter_rounds_ + gather_rounds_; }
  Exchange exchange_in(Strand strand, std::uint32_t round) const {
    return round < scatter_rounds_ ? scatter(strand, round)
                                   : gather(strand, round - scatter_rounds_);
  }

  Operation operation_;
  ByteRange buffer_;
  std::uint32_t ranks_;
  std::uint32_t scatter_rounds_;
  std::uint32_t gather_rounds_;
  std::uint64_t chunk_bytes_;
  std::uint64_t chunks_ = 1;  // in a round
};

// One ring for each rail, with an equal part of every block.
class RingPlan final : public ExchangePlan {
 public:
  RingPlan(const Collective& collective, const RailLayout& layout)
      : ExchangePlan(collective, layout.ranks(), layout.ranks() - 1), rings_(layout.rails()) {
    cut_into_chunks(chunks_in(largest_block(), layout.rails()), UINT64_MAX);
    for (std::uint32_t rail = 0; rail < layout.rails(); ++rail) {
      Ring& ring = rings_[rail] = {layout.ring(rail), std::vector<std::uint32_t>(ranks())};
      for (std::uint32_t place = 0; place < ranks(); ++place) {
        ring.place_of[static_cast<std::size_t>(ring.order[place])] = place;
      }
    }
  }

  std::uint32_t channels() const override { return static_cast<std::uint32_t>(rings_.size()); }

 private:
  struct Ring {
    std::vector<Rank> order;
    std::vector<std::uint32_t> place_of;
  };

  Exchange scatter(Strand strand, std::uint32_t round) const override {
    return gather(strand, round + 1);
  }

  Exchange gather(Strand strand, std::uint32_t round) const override {
    const Ring& ring = rings_[strand.channel];
    const std::uint32_t place = ring.place_of[static_cast<std::size_t>(strand.rank)];
    const ByteRange block = blocks(static_cast<std::uint32_t>(ring.order[before(place, round)]));
    return {ring.order[after(place, 1)], ring.order[before(place, 1)],
            block.parts(strand.channel, 1, rings_.size())};
  }

  std::vector<Ring> rings_;
};

// Each block goes straight to where it is needed, in round k to the rank k places on. As in NCCL,
// large blocks are divided among channels that serve different peers at a time. With one, ranks
// that fell out of step would meet at a receiver with their whole rate, and block the fabric.
class PairwisePlan final : public ExchangePlan {
 public:
  PairwisePlan(const Collective& collective, std::uint32_t count)
      : ExchangePlan(collective, count, count - 1) {
    constexpr std::uint64_t kPointToPointChunk = std::uint64_t{128} * 1024;  // NCCL's
    constexpr std::uint64_t kLeastPart = std::uint64_t{32} * 1024;
    constexpr std::uint32_t kMostChannels = 32;
    channels_ = static_cast<std::uint32_t>(std::clamp<std::uint64_t>(
        largest_block() / kLeastPart, 1, std::min(kMostChannels, count - 1)));
    cut_into_chunks(chunks_in(largest_block(), channels_), kPointToPointChunk);
  }

  std::uint32_t channels() const override { return channels_; }

 private:
  Exchange scatter(Strand strand, std::uint32_t round) const override {
    Exchange exchange = gather(strand, round);
    exchange.sent = part_of_block(strand, exchange.to);
    return exchange;
  }

  Exchange gather(Strand strand, std::uint32_t round) const override {
    const auto own = static_cast<std::uint32_t>(strand.rank);
    const std::uint32_t peers = ranks() - 1;
    const std::uint32_t distance = (round + strand.channel * peers / channels_) % peers + 1;
    return {Rank{after(own, distance)}, Rank{before(own, distance)},
            part_of_block(strand, strand.rank)};
  }

  ByteRange part_of_block(Strand strand, Rank owner) const {
    return blocks(static_cast<std::uint32_t>(owner)).parts(strand.channel, 1, channels_);
  }

  std::uint32_t channels_;
};

// The all-gather doubles what a rank holds in each round, and the reduce-scatter runs it backwards.
// With a power of two of ranks, partners exchange. With any other number a rank sends one way and
// receives from the other, as in Bruck's all-gather, which takes no further bytes.
class HalvingDoublingPlan final : public ExchangePlan {
 public:
  HalvingDoublingPlan(const Collective& collective, std::uint32_t count)
      : ExchangePlan(collective, count, std::bit_width(count - 1)),
        levels_(std::bit_width(count - 1)),
        starts_nearby_(collective.operation == Operation::kAllReduce) {}

 private:
  Exchange scatter(Strand strand, std::uint32_t round) const override {
    const std::uint32_t level = levels_ - 1 - round;
    const Exchange own = gather(strand, level);
    return {own.from, own.to, gather({own.from}, level).sent};
  }

  Exchange gather(Strand strand, std::uint32_t round) const override {
    const auto own = static_cast<std::uint32_t>(strand.rank);
    const std::uint32_t held = 1U << round;
    if (!std::has_single_bit(ranks())) {
      return {Rank{before(own, held)}, Rank{after(own, held)},
              blocks(own, std::min(held, ranks() - held))};
    }
    const Rank partner{block_of(block_of(own) ^ held)};
    return {partner, partner, blocks(block_of(own) & ~(held - 1), held)};
  }

  // An all-reduce may give any block to any rank. With the rank's bits reversed, the largest
  // messages pass between neighbours. This is its own inverse.
  std::uint32_t block_of(std::uint32_t rank) const {
    if (!starts_nearby_) {
      return rank;
    }
    std::uint32_t block = 0;
    for (std::uint32_t bit = 0; bit < levels_; ++bit) {
      block = block << 1 | (rank >> bit & 1);
    }
    return block;
  }

  std::uint32_t levels_;
  bool starts_nearby_;
};

}  // namespace

std::unique_ptr<CollectivePlan> make_exchange_plan(const Collective& collective,
                                                   const RailLayout& layout) {
  if (collective.algorithm == Algorithm::kRing) {
    return std::make_unique<RingPlan>(collective, layout);
  }
  if (collective.algorithm == Algorithm::kPairwise) {
    return std::make_unique<PairwisePlan>(collective, layout.ranks());
  }
  return std::make_unique<HalvingDoublingPlan>(collective, layout.ranks());
}

}  // namespace verbena::traffic
