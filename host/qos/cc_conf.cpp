#include "verbena/host/qos/cc_conf.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>

#include "verbena/host/qos/conf_option.hpp"
#include "verbena/host/text/spelling.hpp"

namespace verbena::qos {
namespace {

namespace cct = wire::congestion::control_table;
using sm::CongestionOptions;
using wire::congestion::PortMask;

constexpr unsigned kLargestThreshold = 15;
// OpenSM reads the rest of a longer line as a line of its own.
constexpr std::size_t kLongestConfLine = 1022;

template <class Number>
void read_cc_number(const ConfOption& option, Number& target,
                    unsigned most = std::numeric_limits<Number>::max()) {
  target = static_cast<Number>(option.number(option.value, "the value", most));
}

template <class Number>
void read_cc_number(const ConfOption& option, std::optional<Number>& target,
                    unsigned most = std::numeric_limits<Number>::max()) {
  read_cc_number(option, target.emplace(), most);
}

std::uint64_t cc_key_of(const ConfOption& option) {
  const auto key = text::parse_c_number(option.value);
  if (!key) {
    option.fail("must be a number of 64 bits, not " + text::quote(option.value));
  }
  return *key;
}

PortMask port_mask_of(const ConfOption& option) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string digits = text::lower_case(option.value);
  digits.erase(0, digits.starts_with("0x") ? 2 : 0);
  PortMask mask{};
  if (digits.empty() || digits.size() > 2 * mask.size() ||
      digits.find_first_not_of(kDigits) != std::string::npos) {
    option.fail("must be up to 64 hexadecimal digits, a bit for each port, not " +
                text::quote(option.value));
  }
  for (auto place = static_cast<unsigned>(2 * mask.size() - digits.size());
       const char digit : digits) {
    wire::Field<std::size_t>{0, 4}[place++].set(mask, kDigits.find(digit));
  }
  return mask;
}

std::uint16_t table_entry_of(const ConfOption& option, std::string_view item) {
  const auto parts = text::split(item, ':');
  if (parts.size() != 2) {
    option.fail("expected SHIFT:MULTIPLIER, not " + text::quote(item));
  }
  return cct::entry_of(option.number(parts[0], "a shift", cct::kLargestShift),
                       option.number(parts[1], "a multiplier", cct::kLargestMultiplier));
}

std::string table_entry_text(std::uint16_t entry) {
  return fmt::format("{}:{}", cct::shift_of(entry), cct::multiplier_of(entry));
}

void read_control_table(const ConfOption& option, CongestionOptions& options) {
  std::vector<std::uint16_t>& table = options.table.emplace();
  if (option.value != "(null)") {
    for (const std::string_view item : option.list(cct::kEntries)) {
      table.push_back(table_entry_of(option, item));
    }
  }
}

template <auto Member>
void read_level(const ConfOption& option, CongestionOptions& options) {
  text::Scanner scanner(option.value);
  const std::string_view sl = scanner.word();
  const ConfOption rest{option.key, scanner.rest(), option.origin};
  if (option.value == "(null)") {
    return;
  }
  if (rest.value.empty()) {
    option.fail("expected an SL and a value, not " + text::quote(option.value));
  }
  read_cc_number(rest, options.levels[option.number(sl, "the SL", kServiceLevels - 1)].*Member);
}

using CcReader = void (*)(const ConfOption&, CongestionOptions&);

const std::map<std::string_view, CcReader>& cc_readers() {
  using Level = CongestionOptions::Level;
  static const std::map<std::string_view, CcReader> readers{
      {"cc_key", [](auto& in, auto& out) { out.key = cc_key_of(in); }},
      // The built-in manager has a window of its own.
      {"cc_max_outstanding_mads",
       [](auto& in, auto& /*out*/) { in.number(in.value, "the value", UINT32_MAX); }},
      {"cc_sw_cong_setting_control_map",
       [](auto& in, auto& out) { read_cc_number(in, out.switches.control_map); }},
      {"cc_sw_cong_setting_victim_mask",
       [](auto& in, auto& out) { out.switches.victim_mask = port_mask_of(in); }},
      {"cc_sw_cong_setting_credit_mask",
       [](auto& in, auto& out) { out.switches.credit_mask = port_mask_of(in); }},
      {"cc_sw_cong_setting_threshold",
       [](auto& in, auto& out) { read_cc_number(in, out.switches.threshold, kLargestThreshold); }},
      {"cc_sw_cong_setting_packet_size",
       [](auto& in, auto& out) { read_cc_number(in, out.switches.packet_size); }},
      {"cc_sw_cong_setting_credit_starvation_threshold",
       [](auto& in, auto& out) {
         read_cc_number(in, out.switches.starvation_threshold, kLargestThreshold);
       }},
      {"cc_sw_cong_setting_credit_starvation_return_delay",
       [](auto& in, auto& out) { out.switches.starvation_delay = table_entry_of(in, in.value); }},
      {"cc_sw_cong_setting_marking_rate",
       [](auto& in, auto& out) { read_cc_number(in, out.switches.marking_rate); }},
      {"cc_ca_cong_setting_port_control",
       [](auto& in, auto& out) { read_cc_number(in, out.port_control); }},
      {"cc_ca_cong_setting_control_map",
       [](auto& in, auto& out) { read_cc_number(in, out.level_map); }},
      {"cc_ca_cong_setting_ccti_timer", read_level<&Level::timer>},
      {"cc_ca_cong_setting_ccti_increase", read_level<&Level::increase>},
      {"cc_ca_cong_setting_trigger_threshold", read_level<&Level::trigger>},
      {"cc_ca_cong_setting_ccti_min", read_level<&Level::minimum>},
      {"cc_cct", read_control_table}};
  return readers;
}

void warn_of_unknown_cc(const ConfOption& option, Warnings& warnings) {
  std::vector<std::string_view> known{"congestion_control"};
  for (const auto& entry : cc_readers()) {
    known.push_back(entry.first);
  }
  warn(warnings, option.origin,
       fmt::format("unknown option {} is ignored{}", text::quote(option.key),
                   text::suggestion(option.key, known)));
}

// Settings that a fabric takes, and that then do nothing or do harm.
std::vector<std::string> flaws_of(const CongestionOptions& options) {
  using namespace wire::congestion::switch_setting;
  const CongestionOptions::Switches& switches = options.switches;
  std::vector<std::string> flaws;
  if ((switches.control_map & kHasThreshold) == 0 || switches.threshold == 0) {
    flaws.emplace_back(
        "no switch will mark a packet: that needs cc_sw_cong_setting_threshold, and "
        "bit 2 of cc_sw_cong_setting_control_map");
  }
  if ((switches.control_map & kHasStarvation) != 0 && switches.starvation_threshold != 0) {
    flaws.emplace_back("the switches have no credit starvation, so its options have no effect");
  }
  if (options.is_receiver_driven()) {
    return flaws;
  }
  bool reacts = false;
  for (unsigned sl = 0; sl < kServiceLevels; ++sl) {
    const CongestionOptions::Level& level = options.levels[sl];
    if ((options.level_map >> sl & 1) != 0 && level.increase != 0) {
      reacts = true;
      if (level.timer == 0) {
        flaws.push_back(
            fmt::format("SL{} has no ccti_timer, so a sender that slows down never recovers", sl));
      }
    }
  }
  if (!reacts || (options.table && options.table->size() < 2)) {
    flaws.emplace_back(
        "no sender will slow down: that needs cc_cct, and an SL with a ccti_increase "
        "and its bit in cc_ca_cong_setting_control_map");
  }
  return flaws;
}

}  // namespace

void read_cc_options(const TextFile& file, CongestionOptions& options, Warnings& warnings) {
  CongestionOptions read = options;
  CongestionOptions alone;  // what the file says by itself
  std::optional<Origin> enabled;
  std::optional<Origin> first_set;
  for (const TextFile::Line& line : file.lines()) {
    const ConfOption option = ConfOption::parse(line.text, file.origin(line));
    const std::string lower = text::lower_case(option.key);
    if (option.key == "congestion_control") {
      enabled = option.boolean() ? std::optional(option.origin) : std::nullopt;
    } else if (const auto reader = cc_readers().find(option.key); reader != cc_readers().end()) {
      reader->second(option, read);
      reader->second(option, alone);
      if (!first_set && alone != CongestionOptions{}) {
        first_set = option.origin;
      }
      if (option.key.size() + 1 + option.value.size() > kLongestConfLine) {
        warn(warnings, option.origin,
             fmt::format("OpenSM reads only the first {} characters of a line", kLongestConfLine));
      }
    } else if (lower.starts_with("cc_") || lower.starts_with("congestion")) {
      warn_of_unknown_cc(option, warnings);
    }
  }
  if (options.enabled == false) {
    return;
  }
  if (enabled) {
    read.enabled = true;
    if (options.is_receiver_driven()) {
      read.choose_receiver_driven();
    }
    for (const std::string& flaw : flaws_of(read)) {
      warn(warnings, *enabled, flaw);
    }
    options = read;
  } else if (first_set) {
    warn(warnings, *first_set,
         "the cc_* options have no effect without \"congestion_control TRUE\"");
  }
}

std::string cc_options_text(const CongestionOptions& options) {
  if (options.enabled != true) {
    return "congestion_control FALSE\n";
  }
  std::string lines = fmt::format("congestion_control TRUE\ncc_key {:#x}\n", options.key);
  const auto add = [&](std::string_view group, std::string_view name, const auto& value) {
    lines += fmt::format("cc_{}_cong_setting_{} {}\n", group, name, value);
  };
  const auto hex = [](const PortMask& mask) {
    return fmt::format("0x{:02x}", fmt::join(mask, ""));
  };
  const CongestionOptions::Switches& switches = options.switches;
  add("sw", "control_map", switches.control_map);
  add("sw", "victim_mask", hex(switches.victim_mask.value_or(PortMask{})));
  add("sw", "credit_mask", hex(switches.credit_mask));
  add("sw", "threshold", switches.threshold.value_or(0));
  add("sw", "packet_size", switches.packet_size);
  add("sw", "credit_starvation_threshold", switches.starvation_threshold);
  add("sw", "credit_starvation_return_delay", table_entry_text(switches.starvation_delay));
  add("sw", "marking_rate", switches.marking_rate.value_or(0));
  add("ca", "port_control", options.port_control);
  add("ca", "control_map", options.level_map);
  for (unsigned sl = 0; sl < kServiceLevels; ++sl) {
    const CongestionOptions::Level& level = options.levels[sl];
    add("ca", "ccti_timer", fmt::format("{} {}", sl, level.timer.value_or(0)));
    add("ca", "ccti_increase", fmt::format("{} {}", sl, level.increase.value_or(0)));
    add("ca", "trigger_threshold", fmt::format("{} {}", sl, level.trigger));
    add("ca", "ccti_min", fmt::format("{} {}", sl, level.minimum));
  }
  const auto table = options.table.value_or(std::vector<std::uint16_t>{});
  std::vector<std::string> entries(table.size());
  std::ranges::transform(table, entries.begin(), table_entry_text);
  return lines + (entries.empty() ? "cc_cct (null)\n"
                                  : fmt::format("cc_cct {}\n", fmt::join(entries, ",")));
}

}  // namespace verbena::qos
