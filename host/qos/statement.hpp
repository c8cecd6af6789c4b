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

// A keyword or "key: value" of a policy file, and the kinds of value. What fails throws InputError.
struct Statement {
  std::string key;
  std::string value;
  bool has_value = false;  // there is a colon
  Origin origin;

  // Without comments. A list goes on over a line break that is next to a comma.
  static std::vector<Statement> all_of(const TextFile& file);

  [[noreturn]] void fail(const std::string& cause) const;
  // For a key that is none of `known`.
  [[noreturn]] void reject(std::string_view block, std::span<const std::string_view> known) const;

  // `most` of UINT64_MAX sets no limit.
  std::uint64_t number(std::string_view digits, std::uint64_t least, std::uint64_t most) const;
  std::uint64_t number(std::uint64_t least, std::uint64_t most) const {
    return number(value, least, most);
  }
  std::vector<std::string_view> items() const;
  std::vector<sm::NumberSet::Range> ranges(std::uint64_t most) const;
  // Less their membership bits.
  std::vector<sm::NumberSet::Range> pkey_ranges() const;
  std::vector<Name> names() const;
  Name name() const;
};

}  // namespace verbena::qos
