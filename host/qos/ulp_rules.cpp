#include "verbena/host/qos/ulp_rules.hpp"

#include <algorithm>
#include <array>

#include "verbena/host/sm/policy/pkeys.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::qos {
namespace {

// A protocol whose service ids are a base plus a port number.
struct PortProtocol {
  std::string_view name;
  std::uint64_t base;
  sm::NumberSet::Range default_ports;
};

constexpr std::array kPortProtocols{PortProtocol{"sdp", 0x1'0000, {0, UINT16_MAX}},
                                    PortProtocol{"rds", 0x106'0000, {18634, 18634}},
                                    PortProtocol{"iser", 0x106'0000, {3260, 3260}}};

constexpr std::array<std::string_view, 16> kUlpForms{"default",
                                                     "sdp",
                                                     "sdp, port-num",
                                                     "rds",
                                                     "rds, port-num",
                                                     "iser",
                                                     "iser, port-num",
                                                     "ipoib",
                                                     "ipoib, pkey",
                                                     "srp, target-port-guid",
                                                     "any, service-id",
                                                     "any, pkey",
                                                     "any, target-port-guid",
                                                     "any, source-port-guid",
                                                     "any, source-target-port-guid",
                                                     "end-qos-ulps"};

// "sdp, port-num 10-20" has the key "sdp, port-num" and the value "10-20".
Statement selector_of(const Statement& line) {
  const std::string_view whole = line.key;
  const std::size_t comma = whole.find(',');
  Statement selector{text::lower_case(text::trim(whole.substr(0, comma))), "", false, line.origin};
  if (comma != std::string_view::npos) {
    const std::string_view rest = whole.substr(comma + 1);
    const std::size_t digit = std::min(rest.find_first_of("0123456789"), rest.size());
    selector.key.append(", ").append(text::trim(rest.substr(0, digit)));
    selector.value = rest.substr(digit);
    selector.has_value = true;
  }
  return selector;
}

}  // namespace

sm::MatchRule ulp_rule(const Statement& line, std::vector<sm::QosGroup>& groups) {
  const Statement selector = selector_of(line);
  const std::string& form = selector.key;
  if (std::ranges::count(kUlpForms, form) == 0) {
    selector.reject("qos-ulps", kUlpForms);
  }
  if (!line.has_value) {
    selector.fail("expected a colon and an SL at the end of the line");
  }
  sm::MatchRule rule{.origin = line.origin, .use = line.key, .is_ulp = true};
  rule.is_ipoib = form.starts_with("ipoib");
  const auto* const protocol = std::ranges::find_if(
      kPortProtocols, [&](const PortProtocol& known) { return form.starts_with(known.name); });
  if (protocol != kPortProtocols.end()) {
    auto ranges =
        selector.has_value ? selector.ranges(UINT16_MAX) : std::vector{protocol->default_ports};
    for (sm::NumberSet::Range& range : ranges) {
      range = {protocol->base + range.first, protocol->base + range.last};
    }
    rule.service_ids = sm::NumberSet(std::move(ranges));
  } else if (form == "ipoib") {
    rule.pkeys = sm::NumberSet({{raw(sm::kDefaultPartition), raw(sm::kDefaultPartition)}});
  } else if (form.ends_with("pkey")) {
    rule.pkeys = sm::NumberSet(selector.pkey_ranges());
  } else if (form.ends_with("service-id")) {
    rule.service_ids = sm::NumberSet(selector.ranges(UINT64_MAX));
  } else {
    // OpenSM's manual has "source or target", but its code asks for both.
    if (text::contains(form, "source")) {
      rule.sources = {groups.size()};
    }
    if (text::contains(form, "target")) {
      rule.destinations = {groups.size()};
    }
    groups.push_back({.origin = line.origin,
                      .use = line.key,
                      .guids = {{sm::NumberSet(selector.ranges(UINT64_MAX)), line.origin}}});
  }
  return rule;
}

}  // namespace verbena::qos
