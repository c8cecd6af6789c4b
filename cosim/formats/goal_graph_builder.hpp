#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "verbena/cosim/formats/label_table.hpp"
#include "verbena/host/workload/goal_schedule.hpp"

namespace verbena::formats {

// Makes one rank's graph from labelled operations and dependencies, which may come in any order.
class GoalGraphBuilder {
 public:
  enum class Label : std::uint32_t {};

  struct Dependency {
    Label later;
    Label earlier;
    std::uint32_t line;
    bool on_start;  // irequires
  };

  GoalGraphBuilder(std::string file, std::uint32_t rank, traffic::GoalSchedule::RankGraph& graph);

  Label label(std::string_view name);
  // Gives the label to the operation that the graph gets next.
  void define(Label label);
  void add(const Dependency& dependency) { dependencies_.push_back(dependency); }
  // Fills in the graph's edges. Throws InputError for an unknown or ambiguous label, or a cycle.
  void finish();

 private:
  static constexpr std::uint32_t kUndefined = UINT32_MAX;
  static constexpr std::uint32_t kAmbiguous = UINT32_MAX - 1;

  std::uint32_t operation_of(Label label, const Dependency& used_by) const;
  void link();
  std::vector<std::uint32_t> unmeetable_dependency_counts() const;
  void check_acyclic() const;

  std::string file_;
  std::uint32_t rank_;
  traffic::GoalSchedule::RankGraph& graph_;
  LabelTable labels_;
  std::deque<std::uint32_t> operations_;  // by label
  std::deque<Dependency> dependencies_;
};

}  // namespace verbena::formats
