#include "verbena/host/qos/opensm_conf.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "verbena/host/qos/cc_conf.hpp"
#include "verbena/host/qos/conf_option.hpp"
#include "verbena/host/text/spelling.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::qos {
namespace {

using ArbitrationTable = std::vector<sm::ArbitrationEntry>;
using Sl2Vl = std::array<Vl, kServiceLevels>;

constexpr std::size_t kMaxArbitrationEntries = 64;
constexpr std::string_view kEveryPort = "qos_";
constexpr std::array<std::string_view, 5> kPrefixes{kEveryPort, "qos_ca_", "qos_sw0_", "qos_swe_",
                                                    "qos_rtr_"};

// The options of one prefix; each is empty unless the file sets it.
struct PortOptions {
  std::optional<unsigned> max_vls;
  std::optional<std::uint8_t> high_limit;
  std::optional<ArbitrationTable> high;
  std::optional<ArbitrationTable> low;
  std::optional<Sl2Vl> sl2vl;
  Origin max_vls_origin;

  bool any() const { return max_vls || high_limit || high || low || sl2vl; }
};

bool is_unset(const ConfOption& option) {
  return option.value == "(null)" || option.value == "-1";
}

std::optional<ArbitrationTable> parse_arbitration(const ConfOption& option) {
  if (is_unset(option)) {
    return std::nullopt;
  }
  ArbitrationTable table;
  for (const std::string_view item : option.list(kMaxArbitrationEntries)) {
    const auto parts = text::split(item, ':');
    if (parts.size() != 2) {
      option.fail("expected VL:WEIGHT, not " + text::quote(item));
    }
    table.push_back({static_cast<Vl>(option.number(parts[0], "a VL", kMaxDataVls - 1)),
                     static_cast<std::uint8_t>(option.number(parts[1], "a weight", 255))});
  }
  return table;
}

std::optional<Sl2Vl> parse_sl2vl(const ConfOption& option, Warnings& warnings) {
  if (is_unset(option)) {
    return std::nullopt;
  }
  const auto items = option.list(kServiceLevels);
  Sl2Vl map{};
  for (std::size_t sl = 0; sl < items.size(); ++sl) {
    map[sl] = static_cast<Vl>(option.number(items[sl], "a VL", raw(kManagementVl)));
  }
  if (items.size() < kServiceLevels) {
    warn(warnings, option.origin,
         fmt::format("{} lists {} of the 16 SLs; the rest use VL0", option.key, items.size()));
  }
  return map;
}

// False if `name` is not an option of a port.
bool set_port_option(PortOptions& port, std::string_view name, const ConfOption& option,
                     Warnings& warnings) {
  if (name == "max_vls") {
    const unsigned count =
        is_unset(option) ? 0 : option.number(option.value, "the count", kMaxDataVls);
    port.max_vls = count == 0 ? std::nullopt : std::optional(count);
    port.max_vls_origin = option.origin;
  } else if (name == "high_limit") {
    port.high_limit.reset();
    if (!is_unset(option)) {
      port.high_limit = static_cast<std::uint8_t>(option.number(option.value, "the limit", 255));
    }
  } else if (name == "vlarb_high") {
    port.high = parse_arbitration(option);
  } else if (name == "vlarb_low") {
    port.low = parse_arbitration(option);
  } else if (name == "sl2vl") {
    port.sl2vl = parse_sl2vl(option, warnings);
  } else {
    return false;
  }
  return true;
}

void warn_of_unknown(const ConfOption& option, Warnings& warnings) {
  std::vector<std::string> keys{"qos", "qos_policy_file"};
  for (const std::string_view prefix : kPrefixes) {
    for (const char* name : {"max_vls", "high_limit", "vlarb_high", "vlarb_low", "sl2vl"}) {
      keys.push_back(std::string(prefix) + name);
    }
  }
  const std::vector<std::string_view> known(keys.begin(), keys.end());
  warn(warnings, option.origin,
       fmt::format("unknown option {} is ignored{}", text::quote(option.key),
                   text::suggestion(option.key, known)));
}

// OpenSM's: VL0 alone has high priority, and SL15 shares VL7.
sm::PortQos default_qos() {
  constexpr std::uint8_t kWeight = 4;
  sm::PortQos qos;
  for (std::uint8_t vl = 0; vl < kMaxDataVls; ++vl) {
    qos.high.push_back({Vl{vl}, vl == 0 ? kWeight : std::uint8_t{0}});
    qos.low.push_back({Vl{vl}, vl == 0 ? std::uint8_t{0} : kWeight});
    qos.sl2vl[vl] = Vl{vl};
  }
  qos.sl2vl.back() = Vl{7};
  return qos;
}

sm::PortQos overlay(const PortOptions& port, const sm::PortQos& base) {
  return {port.high_limit.value_or(base.high_limit), port.high.value_or(base.high),
          port.low.value_or(base.low), port.sl2vl.value_or(base.sl2vl)};
}

class ConfReader {
 public:
  ConfReader(sm::Options& options, Warnings& warnings) : options_(options), warnings_(warnings) {}

  void read(const ConfOption& option) {
    if (option.key == "qos") {
      enabled_ = option.boolean();
    } else if (option.key == "max_op_vls") {
      const auto code = text::parse_c_number(option.value).value_or(0);
      if (code < raw(VlCount::k1) || code > UINT8_MAX) {
        option.fail("must be 1, 2, 3, 4 or 5 (for 1, 2, 4, 8 or 15 VLs), not " +
                    text::quote(option.value));
      }
      // OpenSM takes the lower of this code and the link's, so any code above 5 limits nothing.
      options_.max_operational_vls =
          static_cast<VlCount>(std::min<std::uint64_t>(code, raw(VlCount::k15)));
    } else if (text::lower_case(option.key).starts_with("qos") && option.key != "qos_policy_file") {
      read_port_option(option);
    }
  }

  void finish() {
    options_.qos.reset();
    if (enabled_) {
      options_.qos = {resolve("qos_ca_"), resolve("qos_sw0_"), resolve("qos_swe_"),
                      resolve("qos_rtr_")};
    } else if (first_set_) {
      warn(warnings_, *first_set_, "the qos_* options have no effect without \"qos TRUE\"");
    }
  }

 private:
  void read_port_option(const ConfOption& option) {
    for (const std::string_view prefix : kPrefixes) {
      PortOptions& port = ports_[prefix];
      if (option.key.starts_with(prefix) &&
          set_port_option(port, option.key.substr(prefix.size()), option, warnings_)) {
        if (!first_set_ && port.any()) {
          first_set_ = option.origin;
        }
        return;
      }
    }
    warn_of_unknown(option, warnings_);
  }

  sm::PortQos resolve(std::string_view prefix) {
    const PortOptions& own = ports_[prefix];
    const PortOptions& shared = ports_[kEveryPort];
    sm::PortQos qos = overlay(own, overlay(shared, default_qos()));
    check_max_vls(own.max_vls ? own : shared, qos.sl2vl);
    return qos;
  }

  // OpenSM never applies max_vls, which matters only to a map that goes past it.
  void check_max_vls(const PortOptions& port, const Sl2Vl& map) {
    const auto* const past = std::find_if(map.begin(), map.end(), [&](Vl vl) {
      return vl != kManagementVl && raw(vl) >= port.max_vls.value_or(kMaxDataVls);
    });
    if (past != map.end() && warned_lines_.insert(port.max_vls_origin.line).second) {
      warn(warnings_, port.max_vls_origin,
           fmt::format("SL{} still uses VL{}: as in OpenSM, max_vls {} limits nothing; "
                       "max_op_vls does",
                       past - map.begin(), raw(*past), *port.max_vls));
    }
  }

  sm::Options& options_;
  Warnings& warnings_;
  bool enabled_ = false;
  std::map<std::string_view, PortOptions> ports_;  // by prefix
  std::optional<Origin> first_set_;
  std::set<std::size_t> warned_lines_;
};

}  // namespace

void read_opensm_conf(const TextFile& file, sm::Options& options, Warnings& warnings) {
  ConfReader reader(options, warnings);
  for (const TextFile::Line& line : file.lines()) {
    reader.read(ConfOption::parse(line.text, file.origin(line)));
  }
  reader.finish();
  read_cc_options(file, options.congestion, warnings);
}

}  // namespace verbena::qos
