#include "verbena/host/qos/policy_names.hpp"

#include <fmt/core.h>

#include "verbena/host/text/spelling.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::qos {

void NameIndex::define(const Statement& statement, const Name& name, std::size_t index,
                       Warnings& warnings) {
  const auto [known, is_new] = known_.try_emplace(text::lower_case(name.compared),
                                                  Known{index, name.shown, statement.origin.line});
  if (!is_new) {
    warn(warnings, statement.origin,
         fmt::format("line {} already has the {} {}, so this one has no effect", known->second.line,
                     kind_, text::quote(name.shown)));
  }
}

std::optional<std::size_t> NameIndex::find(const std::string& compared) const {
  const auto known = known_.find(text::lower_case(compared));
  return known == known_.end() ? std::nullopt : std::optional(known->second.index);
}

std::size_t NameIndex::at(const Statement& statement, const Name& name) const {
  if (const auto index = find(name.compared)) {
    return *index;
  }
  std::vector<std::string_view> names;
  names.reserve(known_.size());
  for (const auto& [compared, known] : known_) {
    names.emplace_back(known.shown);
  }
  statement.fail(fmt::format("there is no {} {}{}", kind_, text::quote(name.shown),
                             text::suggestion(name.shown, names)));
}

}  // namespace verbena::qos
