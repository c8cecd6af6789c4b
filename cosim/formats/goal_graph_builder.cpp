#include "verbena/cosim/formats/goal_graph_builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "verbena/firmware/wire/ids.hpp"
#include "verbena/host/text/input_error.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {

GoalGraphBuilder::GoalGraphBuilder(std::string file, std::uint32_t rank,
                                   traffic::GoalSchedule::RankGraph& graph)
    : file_(std::move(file)), rank_(rank), graph_(graph) {}

GoalGraphBuilder::Label GoalGraphBuilder::label(std::string_view name) {
  const std::uint32_t number = labels_.number_of(name);
  if (number == operations_.size()) {
    operations_.push_back(kUndefined);
  }
  return Label{number};
}

void GoalGraphBuilder::define(Label label) {
  std::uint32_t& operation = operations_[raw(label)];
  operation =
      operation == kUndefined ? static_cast<std::uint32_t>(graph_.operations.size()) : kAmbiguous;
}

void GoalGraphBuilder::finish() {
  link();
  check_acyclic();
}

std::uint32_t GoalGraphBuilder::operation_of(Label label, const Dependency& used_by) const {
  const std::uint32_t operation = operations_[raw(label)];
  if (operation == kUndefined || operation == kAmbiguous) {
    throw InputError({file_, used_by.line},
                     fmt::format("rank {} has {} operation with the label {}", rank_,
                                 operation == kUndefined ? "no" : "more than one",
                                 text::quote(labels_.label(raw(label)))));
  }
  return operation;
}

// A counting sort by the earlier operation, in which `dependents_end` holds first its count, then
// the start of its dependents, and at last their end.
void GoalGraphBuilder::link() {
  for (const Dependency& dependency : dependencies_) {
    operation_of(dependency.later, dependency);
    ++graph_.operations[operation_of(dependency.earlier, dependency)].dependents_end;
  }
  std::uint32_t start = 0;
  for (traffic::GoalSchedule::Operation& operation : graph_.operations) {
    start += std::exchange(operation.dependents_end, start);
  }
  graph_.dependents.resize(start);
  for (const Dependency& dependency : dependencies_) {
    auto& earlier = graph_.operations[operation_of(dependency.earlier, dependency)];
    graph_.dependents[earlier.dependents_end++] = {
        operation_of(dependency.later, dependency) & INT32_MAX, dependency.on_start};
  }
}

// Kahn's algorithm. Only operations in or after a cycle keep a count above 0.
std::vector<std::uint32_t> GoalGraphBuilder::unmeetable_dependency_counts() const {
  std::vector<std::uint32_t> unmet = graph_.dependency_counts();
  std::vector<std::uint32_t> ready;
  for (std::uint32_t operation = 0; operation < unmet.size(); ++operation) {
    if (unmet[operation] == 0) {
      ready.push_back(operation);
    }
  }
  while (!ready.empty()) {
    const std::uint32_t operation = ready.back();
    ready.pop_back();
    for (const traffic::GoalSchedule::Dependent dependent : graph_.dependents_of(operation)) {
      const std::uint32_t later = dependent.operation;
      if (--unmet[later] == 0) {
        ready.push_back(later);
      }
    }
  }
  return unmet;
}

void GoalGraphBuilder::check_acyclic() const {
  const std::vector<std::uint32_t> unmet = unmeetable_dependency_counts();
  if (std::ranges::all_of(unmet, [](std::uint32_t count) { return count == 0; })) {
    return;
  }
  // Each blocked operation waits for another, so a long enough walk ends inside a cycle.
  std::vector<const Dependency*> blocker(operations_.size());  // by label
  const Dependency* step = nullptr;
  for (const Dependency& dependency : dependencies_) {
    if (unmet[operation_of(dependency.earlier, dependency)] > 0) {
      step = blocker[raw(dependency.later)] = &dependency;
    }
  }
  for (std::size_t steps = 0; steps < blocker.size(); ++steps) {
    step = blocker[raw(step->earlier)];
  }
  // The cycle's last line is the one that closes it.
  const Dependency* last = step;
  for (const Dependency* other = blocker[raw(step->earlier)]; other != step;
       other = blocker[raw(other->earlier)]) {
    last = other->line > last->line ? other : last;
  }

  constexpr int kMostShown = 6;
  const auto name = [&](Label label) { return text::quote(labels_.label(raw(label))); };
  std::string cycle = name(last->later) + " waits for " + name(last->earlier);
  step = last;
  for (int shown = 1; step->earlier != last->later; ++shown) {
    if (shown == kMostShown) {
      cycle += ", and so on back to " + name(last->later);
      break;
    }
    step = blocker[raw(step->earlier)];
    cycle += ", which waits for " + name(step->earlier);
  }
  throw InputError({file_, last->line},
                   fmt::format("rank {} has a dependency cycle: {}", rank_, cycle));
}

}  // namespace verbena::formats
