#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "verbena/host/workload/collective_plan.hpp"
#include "verbena/host/workload/job_program.hpp"

namespace verbena::traffic {

// Takes each rank through a collective's steps, as often as it is repeated. A rank has finished a
// repeat when it has received all its chunks and its own have left. Summing takes no time.
class CollectiveProgram final : public JobProgram {
 public:
  CollectiveProgram(const Collective& collective, const RailLayout& layout);

  void start(JobHosts& hosts) override;
  void issued(Rank from, Token token) override;
  bool hears_acknowledgements() const override { return false; }
  void received(Rank to, Rank from, std::uint64_t bytes, MessageTag tag) override;
  void timer_expired(Rank rank, Token token) override;
  std::vector<Wait> waits() const override;

 private:
  // Messages that no step has taken yet. They may be for the next repeat.
  struct Arrivals {
    Rank from{};
    std::uint32_t count = 0;
  };

  struct Progress {
    std::uint64_t steps_left = 0;
    std::uint64_t next_index = 0;
    Step next;
    std::uint32_t unissued = 0;
    std::vector<Arrivals> arrivals;  // of the channel, in its first strand
  };

  struct RankProgress {
    std::uint32_t repeats_done = 0;
    std::uint32_t busy_strands = 0;
  };

  using Strand = CollectivePlan::Strand;

  // A strand's place in `strands_` is the token of its sends, and its channel is their tag.
  std::size_t place_of(Strand strand) const;
  Strand strand_at(std::size_t place) const;
  void begin_repeat(Rank rank);
  static Strand twin_of(Strand strand) { return {strand.rank, strand.channel ^ 1, strand.index}; }
  bool is_too_far_ahead(Strand strand) const;
  void advance(Strand strand);
  void advance_with_twin(Strand strand);
  void end_strand(Rank rank);
  std::optional<Rank> missing_sender(Strand strand) const;

  Collective collective_;
  std::unique_ptr<CollectivePlan> plan_;
  std::uint32_t channels_;
  std::uint32_t strands_in_channel_;
  std::uint64_t lead_over_twin_;
  std::vector<RankProgress> ranks_;
  std::vector<Progress> strands_;
  JobHosts* hosts_ = nullptr;
};

}  // namespace verbena::traffic
