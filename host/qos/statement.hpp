#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "verbena/host/sm/policy/number_set.hpp"
#include "verbena/host/text/text_file.hpp"

namespace verbena::qos {

// A name in a policy file.
struct Name {
  std::string shown;     // as written, less its quotes
  std::string compared;  // as OpenSM reads it: blanks count only inside quotes
};

// One keyword or "key: value" of a policy file, with parsers for the value. They throw InputError.
struct Statement {
  std::string key;
  std::string value;
  bool has_value = false;  // there is a colon
  Origin origin;

  // Splits a file into statements, dropping comments. A list continues over a line break next to a
  // comma.
  static std::vector<Statement> all_of(const TextFile& file);

  [[noreturn]] void fail(const std::string& cause) const;
  // Throws InputError for a key that is none of `known`.
  [[noreturn]] void reject(std::string_view block, std::span<const std::string_view> known) const;

  // `most` of UINT64_MAX sets no limit.
  std::uint64_t number(std::string_view digits, std::uint64_t least, std::uint64_t most) const;
  std::uint64_t number(std::uint64_t least, std::uint64_t most) const {
    return number(value, least, most);
  }
  std::vector<std::string_view> items() const;
  std::vector<sm::NumberSet::Range> ranges(std::uint64_t most) const;
  // P_Key ranges, without the membership bit.
  std::vector<sm::NumberSet::Range> pkey_ranges() const;
  std::vector<Name> names() const;
  Name name() const;
};

}  // namespace verbena::qos
