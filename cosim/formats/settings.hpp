#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "verbena/firmware/wire/link.hpp"
#include "verbena/host/text/input_error.hpp"

// A scenario's keys before they have a meaning: a tree in which each knows where it came from.
namespace verbena::formats {

// A value or a table, from a file or from the command line.
struct Setting {
  enum class Kind : std::uint8_t { kTable, kList, kString, kNumber, kOther };

  Kind kind = Kind::kTable;
  std::string name;  // within its table
  std::string key;   // in full, such as "fabric.mtu"
  Origin origin;
  std::shared_ptr<const std::filesystem::path> folder;  // that its paths are relative to
  std::string text;              // a string's content, or a number in decimal
  std::vector<Setting> members;  // of a table or a list, in the user's order

  // The member of that name; an empty table is added if there is none.
  Setting& member(std::string_view member_name, const Origin& added_at);
  Setting& add(std::string_view member_name, const Origin& added_at);

  [[noreturn]] void fail(const std::string& cause) const;
  // Fails with "must be `expected`, not" this value.
  [[noreturn]] void reject(std::string_view expected) const;

  // Each throws InputError if the value is not of its kind or not within the limits. Limits of
  // quantities are written as users write them, and messages show them so.
  const std::string& string() const;
  std::filesystem::path path() const;
  bool boolean() const;
  std::int64_t integer(std::int64_t least, std::int64_t most) const;
  double number(double least, double most) const;
  Picoseconds time(std::string_view least, std::string_view most) const;
  std::uint32_t bytes(std::string_view least, std::string_view most) const;
  BitRate bit_rate(std::string_view least, std::string_view most) const;
  double per_second(std::string_view least, std::string_view most) const;
  double hertz(std::string_view least, std::string_view most) const;
  double metres(std::string_view least, std::string_view most) const;
  LinkRate link_rate() const;
  // A list's items, of which there must be some, or else this one value.
  std::span<const Setting> items() const;
  // The place of the value among `names`.
  std::size_t one_of(const std::vector<std::string_view>& names) const;

  template <class Value>
  Value choice(std::initializer_list<std::pair<std::string_view, Value>> choices) const {
    std::vector<std::string_view> names;
    for (const auto& entry : choices) {
      names.push_back(entry.first);
    }
    return choices.begin()[one_of(names)].second;
  }
};

// Hands out a table's members. The keys that were asked for are the ones that exist.
class TableReader {
 public:
  // Null stands for a table that the user left out.
  explicit TableReader(const Setting* table);

  const Setting* find(std::string_view name);

  // Sets `target` to `convert(setting, limits...)` if the key is there.
  template <class Target, class Convert, class... Limits>
  const Setting* read(std::string_view name, Target& target, Convert convert, Limits... limits) {
    const Setting* setting = find(name);
    if (setting != nullptr) {
      if constexpr (std::is_member_function_pointer_v<Convert>) {
        target = static_cast<Target>((setting->*convert)(limits...));
      } else {
        target = convert(*setting, limits...);
      }
    }
    return setting;
  }

  // Throws InputError if the table has a key that nobody asked for.
  void finish() const;

 private:
  const Setting* table_;
  std::vector<std::string_view> known_;
};

// The members of a table such as [flow], whose names the user chooses.
std::span<const Setting> named_tables(const Setting* table);

}  // namespace verbena::formats
