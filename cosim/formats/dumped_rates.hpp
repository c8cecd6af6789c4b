#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "verbena/firmware/wire/link.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::formats {

// A link's rate as iblinkinfo, ibdiagnet and OpenSM print it. A part is empty where the tool was
// too old to name it.
struct DumpedRate {
  std::optional<LinkWidth> width;
  std::optional<LaneSpeed> speed;

  // `speed` is a lane's signalling rate in Gb/s, such as "25.78125" or "25", or a name such as
  // "FDR10". Throws InputError.
  static DumpedRate parse(std::string_view width, std::string_view speed, const Origin& origin);
};

// Gives one warning for all the incomplete rates of a file.
class IncompleteRates {
 public:
  void note(const DumpedRate& rate, const Origin& origin);
  void report(Warnings& warnings) const;

 private:
  Origin first_;
  std::size_t count_ = 0;
};

}  // namespace verbena::formats
