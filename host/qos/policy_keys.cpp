#include "verbena/host/qos/policy_keys.hpp"

#include <fmt/core.h>

#include "verbena/host/text/text.hpp"

namespace verbena::qos {
namespace {

constexpr std::size_t kScopeTableEntries = 64;

}  // namespace

PolicyBlocks::Entry numbers_key(std::string_view key, Ranges& into, std::uint64_t most) {
  return {key, PolicyBlocks::Kind::kRepeated,
          [&into, most](const Statement& line) { append_all(into, line.ranges(most)); }};
}

PolicyBlocks::Entry pkeys_key(Ranges& into) {
  return {"pkey", PolicyBlocks::Kind::kRepeated,
          [&into](const Statement& line) { append_all(into, line.pkey_ranges()); }};
}

PolicyBlocks::Entry weights_key(std::string_view key,
                                std::optional<std::vector<sm::ArbitrationEntry>>& into) {
  return {key, PolicyBlocks::Kind::kRepeated, [&into](const Statement& line) {
            auto& table = into ? *into : into.emplace();
            for (const std::string_view item : line.items()) {
              const auto parts = text::split(item, ':');
              if (parts.size() != 2) {
                line.fail("expected VL:WEIGHT, not " + text::quote(item));
              }
              if (table.size() == kScopeTableEntries) {
                line.fail(fmt::format("the table holds only {} entries", table.size()));
              }
              table.push_back({static_cast<Vl>(line.number(parts[0], 0, kMaxDataVls - 1)),
                               static_cast<std::uint8_t>(line.number(parts[1], 0, UINT8_MAX))});
            }
          }};
}

}  // namespace verbena::qos
