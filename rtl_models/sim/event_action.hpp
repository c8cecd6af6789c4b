#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "verbena/rtl_models/sim/prefetch.hpp"

namespace verbena::sim {

// What an event does with its object and its argument, with their types erased.
struct EventAction {
  using Prefetch = bool (*)(const void* object, std::uint64_t argument);

  // The action that calls (object->*Handler)(argument). The calendar may first call
  // Prefetcher(*object, step, argument) for each step: see prefetch.hpp.
  template <auto Handler, auto Prefetcher, class Object, class... Argument>
  static const EventAction& of() {
    static constexpr EventAction kAction{
        &call_handler<Handler, Object, Argument...>,
        prefetch_steps<Prefetcher, Object, Argument...>(
            std::make_integer_sequence<PrefetchStep, kPrefetchSteps>{})};
    return kAction;
  }

  static std::uint64_t pack() { return 0; }

  template <class Argument>
  static std::uint64_t pack(Argument argument) {
    constexpr std::size_t kSize = sizeof(argument);  // NOLINT(bugprone-sizeof-expression)
    static_assert(std::is_trivially_copyable_v<Argument> && kSize <= sizeof(std::uint64_t));
    std::uint64_t bits = 0;
    std::memcpy(&bits, &argument, kSize);
    return bits;
  }

  void (*call)(void* object, std::uint64_t argument);
  std::array<Prefetch, kPrefetchSteps> prefetch;  // all null, or none

 private:
  template <class Argument>
  static Argument unpack(std::uint64_t bits) {
    Argument argument;
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    std::memcpy(static_cast<void*>(&argument), &bits, sizeof(argument));
    return argument;
  }

  template <auto Handler, class Object, class... Argument>
  static void call_handler(void* object, [[maybe_unused]] std::uint64_t bits) {
    (static_cast<Object*>(object)->*Handler)(unpack<Argument>(bits)...);
  }

  template <auto Prefetcher, PrefetchStep Step, class Object, class... Argument>
  [[gnu::flatten]] static bool prefetch_step(const void* object,
                                             [[maybe_unused]] std::uint64_t bits) {
    return Prefetcher(*static_cast<const Object*>(object), Step, unpack<Argument>(bits)...);
  }

  template <auto Prefetcher, class Object, class... Argument, PrefetchStep... Step>
  static constexpr std::array<Prefetch, kPrefetchSteps> prefetch_steps(
      std::integer_sequence<PrefetchStep, Step...> /*steps*/) {
    if constexpr (std::is_null_pointer_v<decltype(Prefetcher)>) {
      return {};
    } else {
      return {&prefetch_step<Prefetcher, Step, Object, Argument...>...};
    }
  }
};

}  // namespace verbena::sim
