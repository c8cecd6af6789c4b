#include "verbena/cosim/formats/settings_toml.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>

#include "verbena/cosim/formats/host_list.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

using Kind = Setting::Kind;

// Its tree takes some fifty times as much.
constexpr std::size_t kMaxScenarioBytes = 16 << 20;
// toml++ recurses once for each part of a dotted key, and limits only other nesting.
constexpr std::ptrdiff_t kMaxKeyParts = 64;

struct Source {
  std::string name;
  std::shared_ptr<const std::filesystem::path> folder;
  bool has_lines = false;

  Origin origin(const toml::node& node) const {
    return {name, has_lines ? node.source().begin.line : 0};
  }
};

void check_key_depth(std::string_view line, const Origin& origin) {
  const std::string_view key = line.substr(0, line.find_first_of("=#"));
  if (!text::contains(key, ",") && std::ranges::count(key, '.') >= kMaxKeyParts) {
    throw InputError(origin, fmt::format("a key may have at most {} parts", kMaxKeyParts));
  }
}

void assign(Setting& setting, const toml::node& node, const Source& source);

void merge(Setting& setting, const toml::table& table, const Source& source) {
  std::vector<std::pair<std::string_view, const toml::node*>> entries;
  for (const auto& [key, node] : table) {
    entries.emplace_back(key.str(), &node);
  }
  // toml++ keeps them by name.
  std::ranges::stable_sort(entries, [](const auto& a, const auto& b) {
    return a.second->source().begin < b.second->source().begin;
  });
  const bool all_new = setting.members.empty();  // a search for each would take quadratic time
  setting.members.reserve(entries.size());
  for (const auto& [name, node] : entries) {
    const Origin origin = source.origin(*node);
    assign(all_new ? setting.add(name, origin) : setting.member(name, origin), *node, source);
  }
}

void reset(Setting& setting, Kind kind, std::string text, const Origin& origin) {
  setting = {kind, setting.name, setting.key, origin, {}, std::move(text)};
}

void assign(Setting& setting, const toml::node& node, const Source& source) {
  const Origin origin = source.origin(node);
  if (const auto* table = node.as_table()) {
    if (setting.kind != Kind::kTable) {
      reset(setting, Kind::kTable, "", origin);
    }
    merge(setting, *table, source);
  } else if (const auto* list = node.as_array()) {
    reset(setting, Kind::kList, "", origin);
    for (const toml::node& item : *list) {
      setting.members.push_back({.key = setting.key, .origin = origin});
      assign(setting.members.back(), item, source);
    }
  } else if (const auto* string = node.as_string()) {
    reset(setting, Kind::kString, string->get(), origin);
  } else if (const auto* integer = node.as_integer()) {
    reset(setting, Kind::kNumber, std::to_string(integer->get()), origin);
  } else if (const auto* real = node.as_floating_point()) {
    reset(setting, Kind::kNumber, fmt::format("{}", real->get()), origin);
  } else if (const auto* flag = node.as_boolean()) {
    reset(setting, Kind::kOther, flag->get() ? "true" : "false", origin);
  } else {
    reset(setting, Kind::kOther, "a date or a time of day", origin);
  }
  setting.folder = source.folder;
}

std::optional<toml::table> parse_one_key(const std::string& document) {
  try {
    toml::table table = toml::parse(document);
    return table.size() == 1 ? std::optional(std::move(table)) : std::nullopt;
  } catch (const toml::parse_error&) {
    return std::nullopt;
  }
}

Setting& find_or_add(Setting& root, const toml::table& key, const Origin& origin) {
  Setting* setting = &root;
  for (const toml::table* level = &key; level != nullptr && !level->empty();
       level = level->cbegin()->second.as_table()) {
    if (setting->kind != Kind::kTable) {
      throw InputError(origin, setting->key + " is a value, not a table");
    }
    setting = &setting->member(level->cbegin()->first.str(), origin);
  }
  return *setting;
}

// The shell has often taken the quotes: [h1,h2] or [h[1-4]]. A glob such as [ab]x[12] is no list,
// as its first bracket closes before the end.
bool is_unquoted_list(std::string_view value) {
  if (!value.starts_with('[') || value.find_first_of("\"'") != std::string_view::npos) {
    return false;
  }
  int depth = 0;
  const auto* const close = std::ranges::find_if(value, [&depth](char letter) {
    depth += (letter == '[' ? 1 : 0) - (letter == ']' ? 1 : 0);
    return depth == 0;
  });
  return close == value.end() - 1;
}

}  // namespace

Setting parse_settings(const TextFile& file) {
  if (file.content().size() > kMaxScenarioBytes) {
    throw InputError({file.name()}, fmt::format("is larger than a scenario's limit of {} MiB",
                                                kMaxScenarioBytes >> 20));
  }
  for (const TextFile::Line& line : file.lines()) {
    check_key_depth(line.text, file.origin(line));
  }
  Setting root{.origin = {file.name()}};
  try {
    merge(
        root, toml::parse(file.content()),
        {file.name(),
         std::make_shared<std::filesystem::path>(std::filesystem::path(file.name()).parent_path()),
         true});
  } catch (const toml::parse_error& error) {
    throw InputError({file.name(), error.source().begin.line}, std::string(error.description()));
  }
  return root;
}

void override_setting(Setting& root, const std::string& assignment) {
  const Origin origin{"--set " + assignment};
  check_key_depth(assignment, origin);
  const std::size_t equals = assignment.find('=');
  const auto key = parse_one_key(assignment.substr(0, equals) + "=0");
  if (equals == std::string::npos || !key) {
    throw InputError(origin, "expected KEY=VALUE, such as run.seed=2");
  }
  Setting& setting = find_or_add(root, *key, origin);

  // A bare value stays as it was typed, so a name or a GUID is never taken for a number.
  const std::string value(text::trim(std::string_view(assignment).substr(equals + 1)));
  const bool is_toml = value.find_first_of("\"'[{") == 0;
  if (const auto parsed = is_toml ? parse_one_key("value=" + value) : std::nullopt) {
    assign(setting, *parsed->get("value"), {origin.source});
  } else if (is_unquoted_list(value)) {
    reset(setting, Kind::kList, "", origin);
    for (const auto item :
         split_outside_brackets(std::string_view(value).substr(1, value.size() - 2))) {
      setting.members.push_back({.key = setting.key});
      reset(setting.members.back(), Kind::kString, std::string(item), origin);
    }
  } else if (is_toml && value.find_first_of("\"'{") != std::string::npos) {
    throw InputError(origin, "the value is not valid TOML; is a quote or a bracket missing?");
  } else {
    reset(setting, Kind::kString, value, origin);
  }
}

}  // namespace verbena::formats
