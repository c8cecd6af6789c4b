#include "verbena/cosim/formats/adaptive_reader.hpp"

#include <algorithm>

namespace verbena::formats {
namespace {

AdaptiveMode adaptive_mode_of(const Setting& setting) {
  return setting.choice<AdaptiveMode>({{"off", AdaptiveMode::kOff},
                                       {"free", AdaptiveMode::kFree},
                                       {"bounded", AdaptiveMode::kBounded}});
}

void read_thresholds(const Setting& setting, sm::AdaptiveOptions& options) {
  std::vector<std::uint16_t> credits;
  for (const Setting& item : setting.items()) {
    credits.push_back(static_cast<std::uint16_t>(item.integer(1, UINT16_MAX)));
  }
  if (credits.size() != 3 || !std::ranges::is_sorted(credits)) {
    setting.fail("must be three rising numbers of credits, such as [20, 40, 80]");
  }
  options.unloaded = credits[0];
  options.loaded = credits[1];
  options.overloaded = credits[2];
}

}  // namespace

void read_adaptive(TableReader& keys, ManagerSettings& manager) {
  sm::AdaptiveOptions& options = manager.options.adaptive;
  const Setting* mode = keys.read("adaptive", options.mode, adaptive_mode_of);
  keys.read("adaptive_hold", options.hold, &Setting::time, "1ns", "1s");
  keys.read("load_messages", options.load_messages, &Setting::boolean);
  keys.read("load_interval", options.interval, &Setting::time, "0", "1s");
  if (const Setting* thresholds = keys.find("load_thresholds")) {
    read_thresholds(*thresholds, options);
  }
  if (options.mode != AdaptiveMode::kOff && manager.kind != Manager::kBuiltin) {
    mode->fail("needs the built-in subnet manager");
  }
  if (options.mode != AdaptiveMode::kOff && manager.options.tables) {
    mode->fail("needs computed routes: fabric.routes does not say which other ports are safe");
  }
}

}  // namespace verbena::formats
