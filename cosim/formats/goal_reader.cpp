#include "verbena/cosim/formats/goal_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "verbena/cosim/formats/goal_graph_builder.hpp"
#include "verbena/cosim/formats/label_table.hpp"
#include "verbena/firmware/wire/ids.hpp"
#include "verbena/host/text/text.hpp"
#include "verbena/host/workload/message_matcher.hpp"

namespace verbena::formats {
namespace {

// The grammar is that of LogGOPSim's txt2bin.re, but looser about case, order and comments.
class GoalReader {
 public:
  GoalReader(ScheduleScanner& scanner, Warnings& warnings) : in_(scanner), warnings_(warnings) {}

  traffic::GoalSchedule read(std::size_t hosts) {
    const std::size_t header_line = in_.line();
    schedule_.ranks.resize(in_.rank_count(hosts));
    blocks_.resize(schedule_.ranks.size());
    while (has_more()) {
      read_block();
    }
    const auto missing = std::ranges::find(blocks_, 0U, &Block::line);
    if (missing != blocks_.end()) {
      throw InputError(in_.origin(header_line),
                       fmt::format("num_ranks promises {} ranks, but rank {} is missing; was the "
                                   "file cut short?",
                                   blocks_.size(), missing - blocks_.begin()));
    }
    warn_of_unreceived_messages();
    return std::move(schedule_);
  }

 private:
  using Kind = traffic::GoalSchedule::Kind;
  using Operation = traffic::GoalSchedule::Operation;

  struct Block {
    std::size_t line = 0;
    std::uint64_t sends_to_it = 0;
    std::uint64_t receives = 0;
  };

  bool has_more() { return !in_.at_line_end() || in_.next_line(); }

  void read_block() {
    if (!in_.skip_keyword("rank")) {
      in_.fail_expecting("\"rank N {\"");
    }
    rank_ = in_.rank(schedule_.rank_count());
    if (blocks_[rank_].line != 0) {
      in_.fail(fmt::format("rank {} is already on line {}", rank_, blocks_[rank_].line));
    }
    blocks_[rank_].line = in_.line();
    if (!has_more() || !in_.skip("{")) {
      in_.fail_expecting("\"{\"");
    }
    GoalGraphBuilder builder(in_.origin(0).source, rank_, schedule_.ranks[rank_]);
    while (has_more()) {
      if (in_.skip("}")) {
        builder.finish();
        return;
      }
      read_statement(builder);
      if (!in_.at_line_end() && !in_.at("}")) {
        in_.fail_expecting("the end of the line");
      }
    }
    in_.fail(fmt::format("the file ends before the \"}}\" of rank {}; was it cut short?", rank_));
  }

  void read_statement(GoalGraphBuilder& builder) {
    std::string_view word = in_.identifier();
    if (word.empty()) {
      in_.fail_expecting("an operation, a dependency or \"}\"");
    }
    const bool on_start = in_.skip_keyword("irequires");
    if (on_start || in_.skip_keyword("requires")) {
      const std::string_view earlier = in_.identifier();
      if (earlier.empty()) {
        in_.fail_expecting("a label");
      }
      count(dependencies_, "dependencies");
      builder.add({builder.label(word), builder.label(earlier),
                   static_cast<std::uint32_t>(in_.line()), on_start});
      return;
    }
    if (in_.skip(":")) {
      builder.define(builder.label(word));
      word = in_.identifier();
    }
    count(operations_, "operations");
    schedule_.ranks[rank_].operations.push_back(read_operation(word));
  }

  Operation read_operation(std::string_view word) {
    const std::string keyword = text::lower_case(word);
    Operation operation;
    if (keyword == "send") {
      operation = read_message(Kind::kSend, "to");
      ++blocks_[operation.place].sends_to_it;
    } else if (keyword == "recv") {
      operation = read_message(Kind::kReceive, "from");
      ++blocks_[rank_].receives;
    } else if (keyword == "calc") {
      operation = {.amount = in_.number("a time in nanoseconds", kMaxScheduledNanoseconds),
                   .kind = Kind::kCalc};
    } else if (keyword == "rank") {
      in_.fail(fmt::format("rank {} has no \"}}\" before the next rank", rank_));
    } else {
      in_.fail(
          fmt::format("expected send, recv, calc, or a label and then \":\", requires or "
                      "irequires, not {}",
                      text::quote(word)));
    }
    while (read_option(operation)) {
    }
    return operation;
  }

  Operation read_message(Kind kind, std::string_view direction) {
    Operation operation{.amount = in_.number("a size", kMaxScheduledBytes), .kind = kind};
    if (!in_.skip("b")) {
      in_.fail_expecting("\"b\" after the size in bytes");
    }
    if (!in_.skip_keyword(direction)) {
      in_.fail_expecting(text::quote(direction));
    }
    operation.place =
        skip_wildcard(operation) ? raw(traffic::kAnySource) : in_.rank(schedule_.rank_count());
    return operation;
  }

  bool read_option(Operation& operation) {
    if (operation.kind != Kind::kCalc && in_.skip_keyword("tag")) {
      operation.tag = skip_wildcard(operation) ? traffic::kAnyTag : read_tag();
    } else if (in_.skip_keyword("cpu")) {
      const auto cpu = static_cast<std::uint32_t>(in_.number("a CPU", UINT32_MAX));
      operation.place = operation.kind == Kind::kCalc ? cpu : operation.place;
    } else if (in_.skip_keyword("nic")) {
      if (in_.number("a NIC", UINT32_MAX) != 0 && !std::exchange(warned_of_nics_, true)) {
        warn(warnings_, in_.origin(in_.line()),
             "a rank has one adapter, which carries the messages of every nic");
      }
    } else {
      return false;
    }
    return true;
  }

  bool skip_wildcard(const Operation& operation) {
    if (!in_.skip("-1")) {
      return false;
    }
    if (operation.kind != Kind::kReceive) {
      in_.fail("only a recv may have the wildcard -1");
    }
    schedule_.ranks[rank_].has_wildcards = true;
    return true;
  }

  traffic::MessageTag read_tag() {
    constexpr std::uint32_t kFirstLong = traffic::GoalSchedule::kFirstLongTag;
    const std::uint64_t tag = in_.number("a tag", UINT64_MAX);
    if (tag < kFirstLong) {
      return static_cast<traffic::MessageTag>(tag);
    }
    const std::uint32_t index = long_tags_.number_of(std::to_string(tag));
    if (index == schedule_.long_tags.size()) {
      schedule_.long_tags.push_back(tag);
    }
    return traffic::MessageTag{kFirstLong + index};
  }

  void count(std::uint32_t& items, std::string_view what) {
    if (++items > kMaxScheduleItems) {
      in_.fail(fmt::format("a schedule has at most {} {}", kMaxScheduleItems, what));
    }
  }

  // Each receive takes one message, so the counts alone tell how many are left over.
  void warn_of_unreceived_messages() {
    const auto has_surplus = [](const Block& block) { return block.sends_to_it > block.receives; };
    const auto first = std::ranges::find_if(blocks_, has_surplus);
    if (first == blocks_.end()) {
      return;
    }
    const auto ranks = std::ranges::count_if(blocks_, has_surplus);
    warn(warnings_, in_.origin(first->line),
         fmt::format("rank {} has a recv for only {} of the {} sends to it{}; the job does not "
                     "wait for messages that nobody receives",
                     first - blocks_.begin(), first->receives, first->sends_to_it,
                     ranks > 1 ? fmt::format(", and {} ranks in all have too few", ranks) : ""));
  }

  ScheduleScanner& in_;
  Warnings& warnings_;
  traffic::GoalSchedule schedule_;
  std::vector<Block> blocks_;  // by rank
  std::uint32_t rank_ = 0;
  LabelTable long_tags_;
  std::uint32_t operations_ = 0;
  std::uint32_t dependencies_ = 0;
  bool warned_of_nics_ = false;
};

}  // namespace

traffic::GoalSchedule read_goal(ScheduleScanner& scanner, std::size_t hosts, Warnings& warnings) {
  return GoalReader(scanner, warnings).read(hosts);
}

}  // namespace verbena::formats
