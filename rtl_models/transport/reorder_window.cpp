#include "verbena/rtl_models/transport/reorder_window.hpp"

#include <utility>

#include "verbena/rtl_models/transport/queue_pair.hpp"

namespace verbena::chip {
namespace {

constexpr unsigned kMaxReports = 7;

}  // namespace

void ReorderWindow::clear() {
  end_ = 0;
  gaps_.clear();
  held_.clear();
}

void ReorderWindow::add_gap(PsnRange missing) {
  missing.first = std::max(missing.first, end_);
  if (missing.first < missing.end) {
    end_ = missing.end;
    watch(gaps_.emplace_back(Gap{missing, qp_.calendar().now()}));
  }
}

bool ReorderWindow::fill(PsnRange range, const sim::Packet& packet) {
  if (range.first >= end_) {
    end_ = range.end;
    return true;
  }
  const auto gap = std::ranges::upper_bound(gaps_, range.first, {},
                                            [](const Gap& each) { return each.range.end; });
  if (gap == gaps_.end() || range.first < gap->range.first) {
    return false;
  }
  // A packet that is sent again never has `may_reorder`. If nobody asked for it, it comes of an ACK
  // timeout, and says nothing of the fabric's delays.
  const Picoseconds now = qp_.calendar().now();
  if (gap->reports < kMaxReports && (packet.may_reorder || gap->reports > 0)) {
    qp_.scheduler().loss_detector().observe(now - gap->since, now);
  }
  // What was asked for comes in order, so the rest of the gap is on its way.
  const Gap rest{{range.end, gap->range.end}, gap->reports > 0 ? now : gap->since, gap->reports};
  gap->range.end = range.first;
  const auto next = gap->range.first == gap->range.end ? gaps_.erase(gap) : gap + 1;
  if (rest.range.first < rest.range.end) {
    gaps_.insert(next, rest);
  }
  extend(range.end);
  return true;
}

void ReorderWindow::hold(Psn psn, const sim::Packet& packet) {
  held_.emplace(psn, packet);
}

std::optional<sim::Packet> ReorderWindow::release(Psn psn) {
  auto node = held_.extract(psn);
  return node ? std::optional(std::move(node.mapped())) : std::nullopt;
}

Psn ReorderWindow::move_to(Psn psn) {
  held_.erase(held_.begin(), held_.lower_bound(psn));
  gaps_.erase(gaps_.begin(),
              std::ranges::find_if(gaps_, [psn](const Gap& gap) { return gap.range.end > psn; }));
  Psn stop = std::max(end_, psn);
  if (!gaps_.empty()) {
    stop = gaps_.front().range.first = std::max(gaps_.front().range.first, psn);
  }
  return held_.empty() ? stop : std::min(stop, held_.begin()->first);
}

std::vector<PsnRange> ReorderWindow::take_overdue(std::size_t limit) {
  const Picoseconds now = qp_.calendar().now();
  std::vector<PsnRange> overdue;
  for (Gap& gap : gaps_) {
    if (due_at(gap) <= now && overdue.size() < limit) {
      overdue.push_back(gap.range);
      gap.since = now;
      ++gap.reports;
    }
    watch(gap);
  }
  return overdue;
}

Picoseconds ReorderWindow::due_at(const Gap& gap) const {
  const LossDetector& detector = qp_.scheduler().loss_detector();
  if (gap.reports == 0) {
    return gap.since + (detector.fabric_reorders() ? detector.patience(qp_.port()) : Picoseconds{});
  }
  return gap.reports < kMaxReports
             ? gap.since + detector.patience(qp_.port()) * (std::int64_t{1} << (gap.reports - 1))
             : kNever;
}

void ReorderWindow::watch(const Gap& gap) {
  if (const Picoseconds time = std::max(due_at(gap), qp_.calendar().now()); time < timer_at_) {
    timer_at_ = time;
    qp_.calendar().at<&ReorderWindow::timer_expired>(time, this);
  }
}

void ReorderWindow::timer_expired() {
  if (qp_.calendar().now() < timer_at_) {
    return;  // an earlier time replaced this event
  }
  timer_at_ = kNever;
  if (!gaps_.empty() && qp_.context().state != QpState::kError) {
    owner_.check_gaps();
  }
}

}  // namespace verbena::chip
