#include "verbena/host/workload/pairing.hpp"

#include <utility>

namespace verbena::traffic {
namespace {

std::vector<Place> shifted(std::int64_t shift, std::span<const Place> own_places,
                           std::size_t receivers) {
  const auto count = static_cast<std::int64_t>(receivers);
  const auto step = static_cast<std::size_t>(shift % count + count);
  std::vector<Place> partners;
  for (const Place& own : own_places) {
    partners.emplace_back((own.value_or(partners.size()) + step) % receivers);
  }
  return partners;
}

std::vector<Place> permuted(std::span<const Place> own_places, std::size_t receivers,
                            Random& random) {
  // Each receiver is dealt as often as any other, and the senders take from the top.
  std::vector<Place> deck;
  while (deck.size() < own_places.size()) {
    const std::size_t first = deck.size();
    for (std::size_t i = 0; i < receivers; ++i) {
      deck.emplace_back(i);
      std::swap(deck.back(), deck[first + random.below(i + 1)]);
    }
  }
  // A sender that drew itself trades with one that holds another: no two senders are one host.
  for (std::size_t sender = 0; sender < own_places.size() && receivers > 1; ++sender) {
    while (deck[sender] == own_places[sender]) {
      std::swap(deck[sender], deck[random.below(deck.size())]);
    }
  }
  deck.resize(own_places.size());
  return deck;
}

}  // namespace

std::vector<Place> choose_partners(const Profile& profile, std::span<const Place> own_places,
                                   std::size_t receivers, Random random) {
  std::vector<Place> partners = profile.pattern == Pattern::kShift
                                    ? shifted(profile.shift, own_places, receivers)
                                    : permuted(own_places, receivers, random);
  for (std::size_t sender = 0; sender < partners.size(); ++sender) {
    if (partners[sender] == own_places[sender]) {
      partners[sender].reset();
    }
  }
  return partners;
}

}  // namespace verbena::traffic
