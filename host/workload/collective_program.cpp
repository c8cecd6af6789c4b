#include "verbena/host/workload/collective_program.hpp"

#include <algorithm>
#include <string>

namespace verbena::traffic {
namespace {

constexpr std::uint32_t kChunksInFlight = 8;  // of one strand, as in NCCL

}  // namespace

CollectiveProgram::CollectiveProgram(const Collective& collective, const RailLayout& layout)
    : collective_(collective),
      plan_(make_plan(collective, layout)),
      channels_(plan_->channels()),
      strands_in_channel_(plan_->strands_in_channel()),
      lead_over_twin_(plan_->lead_over_twin()),
      ranks_(layout.ranks()),
      strands_(ranks_.size() * channels_ * strands_in_channel_) {}

std::size_t CollectiveProgram::place_of(Strand strand) const {
  return (static_cast<std::size_t>(strand.rank) * channels_ + strand.channel) *
             strands_in_channel_ +
         strand.index;
}

CollectiveProgram::Strand CollectiveProgram::strand_at(std::size_t place) const {
  const auto channel = static_cast<std::uint32_t>(place) / strands_in_channel_;
  return {Rank{channel / channels_}, channel % channels_,
          static_cast<std::uint32_t>(place) % strands_in_channel_};
}

void CollectiveProgram::start(JobHosts& hosts) {
  hosts_ = &hosts;
  for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank) {
    begin_repeat(Rank{rank});
  }
}

void CollectiveProgram::begin_repeat(Rank rank) {
  // The extra one keeps the repeat from ending before all its strands have begun.
  std::uint32_t& busy_strands = ranks_[static_cast<std::size_t>(rank)].busy_strands = 1;
  for (std::uint32_t each = 0; each < channels_ * strands_in_channel_; ++each) {
    const Strand strand{rank, each / strands_in_channel_, each % strands_in_channel_};
    Progress& progress = strands_[place_of(strand)];
    progress.steps_left = plan_->length(strand);
    if (progress.steps_left > 0) {
      ++busy_strands;
      progress.next_index = 0;
      progress.next = plan_->step(strand, 0);
      advance(strand);
    }
  }
  end_strand(rank);
}

std::optional<Rank> CollectiveProgram::missing_sender(Strand strand) const {
  const std::vector<Arrivals>& arrivals = strands_[place_of(strand) - strand.index].arrivals;
  for (const Rank from : strands_[place_of(strand)].next.from) {
    if (std::ranges::find(arrivals, from, &Arrivals::from) == arrivals.end()) {
      return from;
    }
  }
  return std::nullopt;
}

bool CollectiveProgram::is_too_far_ahead(Strand strand) const {
  const Progress& own = strands_[place_of(strand)];
  if (lead_over_twin_ == 0 || !own.next.from.empty()) {
    return false;
  }
  const Progress& twin = strands_[place_of(twin_of(strand))];
  return twin.steps_left > 0 && own.next_index >= twin.next_index + lead_over_twin_;
}

void CollectiveProgram::advance_with_twin(Strand strand) {
  advance(strand);
  if (lead_over_twin_ > 0 && strands_[place_of(twin_of(strand))].steps_left > 0) {
    advance(twin_of(strand));
  }
}

void CollectiveProgram::advance(Strand strand) {
  const std::size_t place = place_of(strand);
  Progress& progress = strands_[place];
  std::vector<Arrivals>& arrivals = strands_[place - strand.index].arrivals;
  while (progress.steps_left > 0 && progress.unissued < kChunksInFlight &&
         !missing_sender(strand) && !is_too_far_ahead(strand)) {
    for (const Rank from : progress.next.from) {
      if (const auto taken = std::ranges::find(arrivals, from, &Arrivals::from);
          --taken->count == 0) {
        arrivals.erase(taken);
      }
    }
    for (const Rank to : progress.next.to) {
      ++progress.unissued;
      hosts_->send(strand.rank, to, progress.next.piece.bytes, MessageTag{strand.channel},
                   Token{place});
    }
    if (--progress.steps_left > 0) {
      progress.next = plan_->step(strand, ++progress.next_index);
    }
  }
  if (progress.steps_left == 0 && progress.unissued == 0) {
    end_strand(strand.rank);
  }
}

void CollectiveProgram::end_strand(Rank rank) {
  RankProgress& progress = ranks_[static_cast<std::size_t>(rank)];
  if (--progress.busy_strands > 0) {
    return;
  }
  if (++progress.repeats_done == collective_.repeat) {
    hosts_->rank_done(rank);
  } else {
    hosts_->set_timer(rank, hosts_->now() + collective_.compute, Token{});
  }
}

void CollectiveProgram::issued(Rank /*from*/, Token token) {
  const auto place = static_cast<std::size_t>(token);
  --strands_[place].unissued;
  advance_with_twin(strand_at(place));
}

void CollectiveProgram::received(Rank to, Rank from, std::uint64_t /*bytes*/, MessageTag tag) {
  Strand strand{to, static_cast<std::uint32_t>(tag)};
  std::vector<Arrivals>& arrivals = strands_[place_of(strand)].arrivals;
  if (const auto earlier = std::ranges::find(arrivals, from, &Arrivals::from);
      earlier != arrivals.end()) {
    ++earlier->count;
  } else {
    arrivals.push_back({from, 1});
  }
  for (; strand.index < strands_in_channel_; ++strand.index) {
    if (strands_[place_of(strand)].steps_left > 0) {
      advance_with_twin(strand);
    }
  }
}

void CollectiveProgram::timer_expired(Rank rank, Token /*token*/) {
  begin_repeat(rank);
}

std::vector<JobProgram::Wait> CollectiveProgram::waits() const {
  std::vector<Wait> found;
  for (std::uint32_t rank = 0; rank < ranks_.size(); ++rank) {
    if (ranks_[rank].repeats_done == collective_.repeat) {
      continue;
    }
    std::string what =
        ranks_[rank].busy_strands > 0 ? "its own messages to leave" : "its computation to end";
    for (std::uint32_t each = 0; each < channels_ * strands_in_channel_; ++each) {
      const Strand strand = strand_at(place_of({Rank{rank}}) + each);
      const auto from = missing_sender(strand);
      if (from && strands_[place_of(strand)].steps_left > 0) {
        what = "a message from rank " + std::to_string(static_cast<std::uint32_t>(*from));
        break;
      }
    }
    found.push_back({Rank{rank}, what});
  }
  return found;
}

}  // namespace verbena::traffic
