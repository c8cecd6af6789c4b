#include "verbena/host/workload/message_matcher.hpp"

#include <algorithm>

namespace verbena::traffic {
namespace {

// The four patterns that fit a message, the exact one first.
MessageMatcher::Envelope pattern_for(MessageMatcher::Envelope message, std::size_t number) {
  return {(number & 1) != 0 ? kAnySource : message.source,
          (number & 2) != 0 ? kAnyTag : message.tag};
}

template <class Queue>
auto earliest_under(Queue& queue, MessageMatcher::Envelope pattern) {
  const auto entry = queue.lower_bound({pattern, 0});
  return entry != queue.end() && entry->first.first == pattern ? entry : queue.end();
}

template <class Queue>
auto earliest_of_all(const Queue& queue) {
  return std::ranges::min_element(queue, {}, [](const auto& entry) { return entry.first.second; });
}

}  // namespace

bool MessageMatcher::post(Envelope pattern, Token receive) {
  const auto found = earliest_under(unexpected_, pattern);
  if (found == unexpected_.end()) {
    posted_.emplace(Key{pattern, sequence_++}, receive);
    return false;
  }
  const Envelope message = found->second;
  const std::uint64_t place = found->first.second;
  for (std::size_t number = 0; number < patterns_; ++number) {
    unexpected_.erase({pattern_for(message, number), place});
  }
  return true;
}

std::optional<Token> MessageMatcher::arrive(Envelope message) {
  auto best = posted_.end();
  for (std::size_t number = 0; number < patterns_; ++number) {
    const auto found = earliest_under(posted_, pattern_for(message, number));
    if (found != posted_.end() &&
        (best == posted_.end() || found->first.second < best->first.second)) {
      best = found;
    }
  }
  if (best != posted_.end()) {
    return posted_.extract(best).mapped();
  }
  for (std::size_t number = 0; number < patterns_; ++number) {
    unexpected_.emplace(Key{pattern_for(message, number), sequence_}, message);
  }
  ++sequence_;
  return std::nullopt;
}

MessageMatcher::Envelope MessageMatcher::earliest_posted() const {
  return earliest_of_all(posted_)->first.first;
}

MessageMatcher::Envelope MessageMatcher::earliest_unexpected() const {
  return earliest_of_all(unexpected_)->second;
}

}  // namespace verbena::traffic
