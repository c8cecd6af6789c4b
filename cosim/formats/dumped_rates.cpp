#include "verbena/cosim/formats/dumped_rates.hpp"

#include <fmt/core.h>

#include <array>
#include <utility>

#include "verbena/cosim/formats/quantities.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

std::optional<LaneSpeed> speed_of_signalling_rate(std::string_view gbps) {
  using enum LaneSpeed;
  // libibmad prints the exact rate, and OpenSM and ibdiagnet the nominal one.
  constexpr std::array<std::pair<std::string_view, LaneSpeed>, 15> kRates{{{"2.5", kSdr},
                                                                           {"5.0", kDdr},
                                                                           {"5", kDdr},
                                                                           {"10.0", kQdr},
                                                                           {"10", kQdr},
                                                                           {"14.0625", kFdr},
                                                                           {"14", kFdr},
                                                                           {"25.78125", kEdr},
                                                                           {"25", kEdr},
                                                                           {"53.125", kHdr},
                                                                           {"50", kHdr},
                                                                           {"106.25", kNdr},
                                                                           {"100", kNdr},
                                                                           {"212.5", kXdr},
                                                                           {"200", kXdr}}};
  for (const auto& [written, speed] : kRates) {
    if (gbps == written) {
      return speed;
    }
  }
  return parse_lane_speed(gbps);
}

bool says_unknown(std::string_view word) {
  const std::string lower = text::lower_case(word);
  return lower.starts_with('?') || lower.starts_with("unknown") || lower == "undefined";
}

}  // namespace

DumpedRate DumpedRate::parse(std::string_view width, std::string_view speed, const Origin& origin) {
  const DumpedRate rate{parse_link_width(width), speed_of_signalling_rate(speed)};
  if ((!rate.width && !says_unknown(width)) || (!rate.speed && !says_unknown(speed))) {
    throw InputError(origin,
                     "unknown link rate " + text::quote(fmt::format("{} {}", width, speed)));
  }
  return rate;
}

void IncompleteRates::note(const DumpedRate& rate, const Origin& origin) {
  if ((!rate.width || !rate.speed) && count_++ == 0) {
    first_ = origin;
  }
}

void IncompleteRates::report(Warnings& warnings) const {
  if (count_ > 0) {
    warn(warnings, first_,
         fmt::format("the tool could not name this link's width or speed (lines like it: {}), so "
                     "fabric.link gives what is missing",
                     count_));
  }
}

}  // namespace verbena::formats
