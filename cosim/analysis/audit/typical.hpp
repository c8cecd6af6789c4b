#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <type_traits>
#include <vector>

// What a set of peers typically has. Faults take away, so of two candidates the greater one wins.
namespace verbena::audit {

template <class Item, class Measure>
auto median_of(const std::vector<Item>& items, Measure measure) {
  std::vector<std::invoke_result_t<Measure, const Item&>> values(items.size());
  std::ranges::transform(items, values.begin(), measure);
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

template <class Value>
struct Commonest {
  Value value{};
  std::size_t count = 0;
};

template <class Item, class Measure>
auto commonest_of(const std::vector<Item>& items, Measure measure) {
  using Value = std::invoke_result_t<Measure, const Item&>;
  std::map<Value, std::size_t> counts;
  for (const Item& item : items) {
    ++counts[measure(item)];
  }
  Commonest<Value> commonest;
  for (const auto& [value, count] : counts) {
    if (count >= commonest.count) {
      commonest = {value, count};
    }
  }
  return commonest;
}

}  // namespace verbena::audit
