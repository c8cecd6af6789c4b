#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace verbena::text {

// The known word that `word` is most likely a slip for, if any is close.
std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> known);

// The end of a message: `; did you mean "..."?`, or nothing if no known word is close.
std::string suggestion(std::string_view word, std::span<const std::string_view> known);

}  // namespace verbena::text
