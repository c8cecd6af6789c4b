#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "verbena/host/workload/job_program.hpp"

namespace verbena::traffic {

inline constexpr Rank kAnySource{UINT32_MAX};
inline constexpr MessageTag kAnyTag{UINT32_MAX};

// MPI's message matching at one rank: a message goes to the earliest posted receive that fits it,
// and a receive takes the earliest unexpected message that fits. Each costs logarithmic time.
class MessageMatcher {
 public:
  // What a message is matched by. That of a receive may hold wildcards.
  struct Envelope {
    Rank source{};
    MessageTag tag{};

    auto operator<=>(const Envelope&) const = default;
  };

  // Without wildcards, an unexpected message takes a quarter of the memory.
  explicit MessageMatcher(bool has_wildcards) : patterns_(has_wildcards ? 4 : 1) {}

  // True if an unexpected message fits. Otherwise the receive stays posted.
  bool post(Envelope pattern, Token receive);
  // The receive that the message completes. If there is none, it is kept as unexpected.
  std::optional<Token> arrive(Envelope message);

  std::size_t posted_count() const { return posted_.size(); }
  std::size_t unexpected_count() const { return unexpected_.size() / patterns_; }
  // These two need a count above 0.
  Envelope earliest_posted() const;
  Envelope earliest_unexpected() const;

 private:
  // A pattern, and the place of a receive or a message in the order of all.
  using Key = std::pair<Envelope, std::uint64_t>;

  std::size_t patterns_;
  std::uint64_t sequence_ = 0;
  std::map<Key, Token> posted_;
  std::map<Key, Envelope> unexpected_;  // each under every pattern that fits it
};

}  // namespace verbena::traffic
