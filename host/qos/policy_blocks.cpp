#include "verbena/host/qos/policy_blocks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace verbena::qos {

std::size_t PolicyBlocks::read_lines(const Statement* opening, const Read& read) {
  std::size_t count = 0;
  for (; next_ < statements_.size(); ++count) {
    const Statement& statement = statements_[next_++];
    if (opening != nullptr && !statement.has_value && statement.key == "end-" + opening->key) {
      return count;
    }
    read(statement);
  }
  if (opening != nullptr) {
    opening->fail("is not closed by end-" + opening->key);
  }
  return count;
}

std::size_t PolicyBlocks::read(const Statement* opening, std::initializer_list<Entry> entries) {
  const auto reject = [&](const Statement& statement) {
    std::vector<std::string_view> known;
    std::ranges::transform(entries, std::back_inserter(known), &Entry::key);
    if (opening == nullptr) {
      statement.reject("the top level of a QoS policy", known);
    }
    const std::string end = "end-" + opening->key;
    const std::string block = fmt::format("the {} of line {}", opening->key, opening->origin.line);
    // More likely than a slip of the pen is that the block was left open.
    if (!statement.has_value && statement.key.starts_with(opening->key)) {
      statement.fail(fmt::format("{} is not closed by {}", block, end));
    }
    known.emplace_back(end);
    statement.reject(block, known);
  };
  std::map<std::string_view, std::size_t> first_lines;
  const std::size_t count = read_lines(opening, [&](const Statement& statement) {
    const auto* const entry = std::ranges::find(entries, statement.key, &Entry::key);
    if (entry == entries.end()) {
      return reject(statement);
    }
    if (statement.has_value == (entry->kind == Kind::kBlock)) {
      statement.fail(statement.has_value ? "begins a block, and takes no colon"
                                         : "needs a colon and a value");
    }
    const auto [first, is_first] = first_lines.emplace(entry->key, statement.origin.line);
    if (!is_first && (entry->kind == Kind::kOnce || entry->kind == Kind::kRequired)) {
      statement.fail(fmt::format("was already given on line {}", first->second));
    }
    entry->read(statement);
  });
  for (const Entry& entry : entries) {
    if (opening != nullptr && entry.kind == Kind::kRequired && !first_lines.contains(entry.key)) {
      opening->fail(fmt::format("has no {}", entry.key));
    }
  }
  return count;
}

}  // namespace verbena::qos
