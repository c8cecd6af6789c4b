#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "verbena/host/qos/policy_blocks.hpp"
#include "verbena/host/sm/options.hpp"

// Readers for policy keys whose values are simply stored. A repeated list key appends to the list.
namespace verbena::qos {

using Ranges = std::vector<sm::NumberSet::Range>;

template <class Item>
void append_all(std::vector<Item>& all, const std::vector<Item>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

template <class Value>
PolicyBlocks::Read number_into(std::optional<Value>& into, unsigned least, unsigned most) {
  return [&into, least, most](const Statement& line) {
    into = static_cast<Value>(line.number(least, most));
  };
}

PolicyBlocks::Entry numbers_key(std::string_view key, Ranges& into, std::uint64_t most);
PolicyBlocks::Entry pkeys_key(Ranges& into);
PolicyBlocks::Entry weights_key(std::string_view key,
                                std::optional<std::vector<sm::ArbitrationEntry>>& into);

}  // namespace verbena::qos
