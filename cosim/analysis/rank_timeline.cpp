#include "verbena/cosim/analysis/rank_timeline.hpp"

#include <algorithm>
#include <optional>

namespace verbena::platform {

RankTimeline::RankTimeline(std::uint32_t ranks)
    : ranks_in_row_((ranks + kMostRows - 1) / kMostRows),
      spells_(ranks),
      rows_((ranks + ranks_in_row_ - 1) / ranks_in_row_) {}

void RankTimeline::begin(traffic::Rank rank, Activity activity, Picoseconds time) {
  if (Spell& spell = spells_[raw(rank)][raw(activity)]; spell.open++ == 0) {
    spell.since = time;
  }
}

void RankTimeline::end(traffic::Rank rank, Activity activity, Picoseconds time) {
  if (Spell& spell = spells_[raw(rank)][raw(activity)]; --spell.open == 0) {
    add(raw(rank), raw(activity), spell.since, time);
  }
}

void RankTimeline::rank_done(traffic::Rank rank, Picoseconds time) {
  Row& row = rows_[raw(rank) / ranks_in_row_];
  ++row.ranks_done;
  row.last_done = time;
}

void RankTimeline::widen_to(Picoseconds time) {
  for (; time > bin_width_ * kBins; bin_width_ = bin_width_ * 2) {
    for (Row& row : rows_) {
      for (Bins& bins : row.bins) {
        for (std::size_t bin = 0; bin < kBins; ++bin) {
          bins[bin] = bin < kBins / 2 ? bins[2 * bin] + bins[2 * bin + 1] : 0;
        }
      }
    }
  }
}

void RankTimeline::add(std::size_t rank, std::size_t activity, Picoseconds from,
                       Picoseconds until) {
  widen_to(until);
  Bins& bins = rows_[rank / ranks_in_row_].bins[activity];
  for (std::int64_t bin = from.count / bin_width_.count; from < until; ++bin) {
    const Picoseconds end = std::min(until, bin_width_ * (bin + 1));
    bins[bin] += static_cast<double>((end - from).count);
    from = end;
  }
}

report::JobTimeline RankTimeline::finish(Picoseconds time) {
  widen_to(time);
  for (std::size_t rank = 0; rank < spells_.size(); ++rank) {
    for (std::size_t activity = 0; activity < 2; ++activity) {
      if (const Spell& spell = spells_[rank][activity]; spell.open > 0) {
        add(rank, activity, spell.since, time);
      }
    }
  }
  report::JobTimeline timeline{bin_width_};
  for (std::uint32_t first = 0; const Row& row : rows_) {
    const auto ranks =
        static_cast<std::uint32_t>(std::min<std::size_t>(ranks_in_row_, spells_.size() - first));
    const auto shares = [&](Activity activity) {
      std::vector<float> found;
      for (std::int64_t bin = 0; bin_width_ * bin < time; ++bin) {
        const Picoseconds width = std::min(bin_width_, time - bin_width_ * bin);
        found.push_back(static_cast<float>(row.bins[raw(activity)][bin] / ranks /
                                           static_cast<double>(width.count)));
      }
      return found;
    };
    timeline.rows.push_back({first, first + ranks - 1,
                             row.ranks_done == ranks ? std::optional(row.last_done) : std::nullopt,
                             shares(Activity::kSending), shares(Activity::kComputing)});
    first += ranks;
  }
  return timeline;
}

}  // namespace verbena::platform
