#include "verbena/host/qos/policy_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "verbena/host/qos/policy_blocks.hpp"
#include "verbena/host/qos/policy_keys.hpp"
#include "verbena/host/qos/policy_names.hpp"
#include "verbena/host/qos/ulp_rules.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::qos {
namespace {

constexpr std::size_t kMaxPolicyBlocks = 16'384;  // of each kind
constexpr unsigned kOpenSmScopePorts = 128;

template <class Block>
Block& begin_block(std::vector<Block>& blocks, const Statement& opening) {
  if (blocks.size() >= kMaxPolicyBlocks) {
    throw InputError(opening.origin,
                     fmt::format("a policy holds at most {} of each kind of block", blocks.size()));
  }
  return blocks.emplace_back(Block{.origin = opening.origin});
}

class PolicyReader {
 public:
  PolicyReader(const TextFile& file, Warnings& warnings)
      : blocks_(file), policy_{.file = file.name()}, warnings_(warnings) {}

  sm::QosPolicy read() {
    blocks_.read(nullptr, {list("port-groups", "port-group", &PolicyReader::read_group),
                           {"qos-setup", kBlock, call(&PolicyReader::read_setup)},
                           list("qos-levels", "qos-level", &PolicyReader::read_level),
                           list("qos-match-rules", "qos-match-rule", &PolicyReader::read_rule),
                           {"qos-ulps", kBlock, call(&PolicyReader::read_ulps)}});
    for (const auto& link : links_) {
      link();
    }
    append_all(policy_.rules, ulp_rules_);
    choose_default();
    return std::move(policy_);
  }

 private:
  using enum PolicyBlocks::Kind;
  using Entry = PolicyBlocks::Entry;
  using Line = const Statement&;
  using Method = void (PolicyReader::*)(Line);

  PolicyBlocks::Read call(Method method) { return std::bind_front(method, this); }

  Entry list(std::string_view key, std::string_view item, Method method) {
    return {
        key, kBlock, [=, this](Line opening) {
          if (blocks_.read(&opening, {{item, kBlock, call(method)}}) == 0 && key == "port-groups") {
            refuse(opening, "port-groups is empty");
          }
        }};
  }

  Entry use(std::string& into) {
    return {"use", kOnce, [this, &into](Line line) {
              into = line.value;
              if (into.empty()) {
                refuse(line, "\"use\" is empty");
              }
            }};
  }

  // A block may name one that comes later, so the lists are filled in at the end.
  template <class Block>
  Entry groups(std::string_view key, std::vector<Block>& blocks,
               const std::vector<sm::GroupList Block::*>& lists) {
    return {key, PolicyBlocks::Kind::kRepeated,
            [this, &blocks, lists, index = blocks.size() - 1](Line line) {
              links_.emplace_back([this, &blocks, lists, index, &line] {
                for (const Name& name : line.names()) {
                  for (const auto list : lists) {
                    (blocks[index].*list).push_back(group_names_.at(line, name));
                  }
                }
              });
            }};
  }

  void refuse(Line line, std::string cause) {
    policy_.refused_by_opensm.push_back({std::move(cause), line.origin});
  }

  std::string define(NameIndex& names, Line line, std::size_t index) {
    const Name name = line.name();
    names.define(line, name, index, warnings_);
    for (const char* keyword : {"port-group", "qos-level", "qos-setup", "qos-ulps",
                                "qos-match-rule", "vlarb-scope", "sl2vl-scope"}) {
      if (text::contains(line.value, keyword) && !line.value.starts_with('"')) {
        refuse(line, fmt::format("a name with the keyword {} in it needs quotes", keyword));
      }
    }
    return name.shown;
  }

  void read_group(Line opening) {
    sm::QosGroup& group = begin_block(policy_.groups, opening);
    const std::size_t index = policy_.groups.size() - 1;
    const auto guids = [&](Line line) {
      group.guids.push_back({sm::NumberSet(line.ranges(UINT64_MAX)), line.origin});
    };
    const auto keys = [&](Line line) {
      group.pkeys.push_back({sm::NumberSet(line.pkey_ranges()), line.origin});
    };
    const auto partitions = [&](Line line) {
      for (const Name& name : line.names()) {
        group.partitions.push_back({without_blanks(line, name), line.origin});
      }
    };
    blocks_.read(&opening,
                 {{"name", kRequired, [&](Line l) { group.name = define(group_names_, l, index); }},
                  use(group.use),
                  {"port-guid", kRepeated, guids},
                  {"port-name", kRepeated, [&](Line line) { read_port_names(line, group); }},
                  {"partition", kRepeated, partitions},
                  {"pkey", kRepeated, keys},
                  {"node-type", kRepeated, [&](Line line) { read_node_types(line, group); }}});
  }

  // For a name from outside the file, which keeps its blanks.
  std::string without_blanks(Line line, const Name& name) {
    if (name.compared != text::trim(name.shown)) {
      warn(warnings_, line.origin,
           fmt::format("{} needs quotes: without them it means {}, as in OpenSM",
                       text::quote(name.shown), text::quote(name.compared)));
    }
    return name.compared;
  }

  void read_port_names(Line line, sm::QosGroup& group) {
    for (const Name& name : line.names()) {
      const std::string whole = without_blanks(line, name);
      const std::size_t slash = whole.rfind('/');
      if (slash == std::string::npos || text::lower_case(whole.substr(slash, 2)) != "/p") {
        line.fail("expected DESCRIPTION/Pn, not " + text::quote(name.shown));
      }
      const auto port = static_cast<PortNumber>(line.number(whole.substr(slash + 2), 0, kMaxPorts));
      if (port == kManagementPort) {
        refuse(line, "a port-name ends in /P0");
      }
      group.port_names.push_back({{whole.substr(0, slash), port}, line.origin});
    }
  }

  static void read_node_types(Line line, sm::QosGroup& group) {
    using enum NodeType;
    static const std::map<std::string, std::set<NodeType>> by_name{
        {"ca", {kAdapter}},
        {"switch", {kSwitch}},
        {"router", {kRouter}},
        {"all", {kAdapter, kSwitch, kRouter}},
        {"self", {}}};
    for (const std::string_view item : line.items()) {
      const auto types = by_name.find(text::lower_case(item));
      if (types == by_name.end()) {
        line.fail("expected CA, SWITCH, ROUTER, ALL or SELF, not " + text::quote(item));
      }
      group.node_types.insert(types->second.begin(), types->second.end());
      group.has_manager |= types->second.empty();
    }
  }

  void read_setup(Line opening) {
    blocks_.read(&opening, {list("vlarb-tables", "vlarb-scope", &PolicyReader::read_vlarb_scope),
                            list("sl2vl-tables", "sl2vl-scope", &PolicyReader::read_sl2vl_scope)});
  }

  void read_vlarb_scope(Line opening) {
    using Scope = sm::VlarbScope;
    Scope& scope = begin_block(policy_.vlarb_scopes, opening);
    const std::size_t links_before = links_.size();
    blocks_.read(&opening,
                 {groups("group", policy_.vlarb_scopes, {&Scope::groups}),
                  groups("across", policy_.vlarb_scopes, {&Scope::across}),
                  weights_key("vlarb-high", scope.high),
                  weights_key("vlarb-low", scope.low),
                  {"vl-high-limit", kRepeated, number_into(scope.high_limit, 0, UINT8_MAX)}});
    if (links_.size() == links_before) {
      opening.fail("has neither group nor across");
    }
  }

  Entry port_numbers(std::string_view key, Ranges& into) {
    return {
        key, kRepeated, [this, &into](Line line) {
          if (line.value == "*") {
            return into.push_back({0, kMaxPorts});
          }
          const Ranges ranges = line.ranges(kMaxPorts);
          if (std::ranges::max(ranges, {}, &sm::NumberSet::Range::last).last >= kOpenSmScopePorts) {
            refuse(line, fmt::format("a port number is above {}", kOpenSmScopePorts - 1));
          }
          append_all(into, ranges);
        }};
  }

  void read_sl2vl_scope(Line opening) {
    using Scope = sm::Sl2VlScope;
    auto& scopes = policy_.sl2vl_scopes;
    Scope& scope = begin_block(scopes, opening);
    const std::size_t links_before = links_.size();
    Ranges from;
    Ranges to;
    const auto table = [&](Line line) {
      const auto items = line.items();
      if (items.size() != kServiceLevels) {
        line.fail(fmt::format("needs a VL for each of the 16 SLs, and has {}", items.size()));
      }
      std::ranges::transform(items, scope.table.begin(), [&](std::string_view item) {
        return static_cast<Vl>(line.number(item, 0, raw(kManagementVl)));
      });
    };
    blocks_.read(&opening, {groups("group", scopes, {&Scope::groups}),
                            groups("across", scopes, {&Scope::across_from, &Scope::across_to}),
                            groups("across-from", scopes, {&Scope::across_from}),
                            groups("across-to", scopes, {&Scope::across_to}),
                            port_numbers("from", from),
                            port_numbers("to", to),
                            {"sl2vl-table", kRequired, table}});
    if (links_.size() == links_before) {
      opening.fail("has none of group, across, across-from and across-to");
    }
    scope.from = sm::NumberSet(std::move(from));
    scope.to = sm::NumberSet(std::move(to));
  }

  // A key of the 2007 design, which OpenSM never took up.
  Entry of_2007(std::string_view key, PolicyBlocks::Read read) {
    return {key, kOnce, [this, then = std::move(read)](Line line) {
              then(line);
              refuse(line, fmt::format("OpenSM does not know the key \"{}\"", line.key));
            }};
  }

  void read_level(Line opening) {
    using wire::sa::Rate;
    sm::QosLevel& level = begin_block(policy_.levels, opening);
    const std::size_t index = policy_.levels.size() - 1;
    Ranges keys;
    Ranges path_bits;
    const auto rate = [&](Line line) {
      number_into(level.rate_limit, raw(Rate::k2point5), raw(Rate::k1200))(line);
      if (level.rate_limit > Rate::k600) {
        refuse(line, "OpenSM 3.3.23 knows no rate above 600 Gb/s");
      }
    };
    const auto serial = [&](Line line) {
      if (!serial_numbers_.emplace(level.serial_number.emplace(line.number(0, UINT64_MAX)), index)
               .second) {
        line.fail("an earlier level has this number");
      }
    };
    blocks_.read(
        &opening,
        {{"name", kOnce, [&](Line l) { level.name = define(level_names_, l, index); }},
         use(level.use),
         {"sl", kRequired, [&](Line line) { level.sl = sl_of(line); }},
         {"mtu-limit", kOnce, number_into(level.mtu_limit, raw(Mtu::k256), raw(Mtu::k4096))},
         {"rate-limit", kOnce, rate},
         {"packet-life", kOnce, number_into(level.packet_life, 0, 63)},
         pkeys_key(keys),
         numbers_key("path-bits", path_bits, UINT8_MAX),
         of_2007("class", number_into(level.traffic_class, 0, UINT8_MAX)),
         of_2007("sn", serial)});
    if (level.name.empty()) {
      if (!level.serial_number) {
        opening.fail("has no name");
      }
      level.name = fmt::format("sn {}", *level.serial_number);
    }
    level.pkeys = sm::NumberSet(std::move(keys));
    level.path_bits = sm::NumberSet(std::move(path_bits));
  }

  static Sl sl_of(Line line) { return static_cast<Sl>(line.number(0, kServiceLevels - 1)); }

  std::size_t level_of(Line line) const {
    if (line.key == "qos-level-name") {
      return level_names_.at(line, line.name());
    }
    const auto level = serial_numbers_.find(line.number(0, UINT64_MAX));
    if (level == serial_numbers_.end()) {
      line.fail("no qos-level has this sn");
    }
    return level->second;
  }

  void read_rule(Line opening) {
    constexpr std::uint64_t kLastQosClass = 0xFFF;
    sm::MatchRule& rule = begin_block(policy_.rules, opening);
    Ranges service_ids;
    Ranges classes;
    Ranges keys;
    unsigned levels = 0;
    const auto level = [&, index = policy_.rules.size() - 1](Line line) {
      ++levels;
      links_.emplace_back([this, index, &line] { policy_.rules[index].level = level_of(line); });
    };
    blocks_.read(&opening, {use(rule.use),
                            groups("source", policy_.rules, {&sm::MatchRule::sources}),
                            groups("destination", policy_.rules, {&sm::MatchRule::destinations}),
                            numbers_key("service-id", service_ids, UINT64_MAX),
                            numbers_key("qos-class", classes, kLastQosClass),
                            pkeys_key(keys),
                            {"qos-level-name", kOnce, level},
                            of_2007("qos-level-sn", level)});
    if (levels != 1) {
      opening.fail(levels == 0 ? "has no qos-level-name" : "has qos-level-name and qos-level-sn");
    }
    rule.service_ids = sm::NumberSet(std::move(service_ids));
    rule.qos_classes = sm::NumberSet(std::move(classes));
    rule.pkeys = sm::NumberSet(std::move(keys));
  }

  void read_ulps(Line opening) {
    const std::size_t lines = blocks_.read_lines(&opening, [this](Line line) {
      const std::size_t level = policy_.levels.size();
      if (text::lower_case(line.key) == "default") {
        ulp_default_ = level;
      } else {
        ulp_rules_.push_back(ulp_rule(line, policy_.groups));
        ulp_rules_.back().level = level;
      }
      begin_block(policy_.levels, line).sl = sl_of(line);
    });
    if (lines == 0) {
      refuse(opening, "qos-ulps is empty");
    }
  }

  void choose_default() {
    const auto named = level_names_.find("default");
    const auto chosen = named ? named : ulp_default_;
    if (!chosen) {
      throw InputError({policy_.file},
                       "needs a qos-level named DEFAULT, or \"default : SL\" in qos-ulps");
    }
    policy_.default_level = *chosen;
    if (named && ulp_default_ && policy_.levels[*named].sl != policy_.levels[*ulp_default_].sl) {
      warn(warnings_, policy_.levels[*ulp_default_].origin,
           "this default has no effect, since there is a qos-level named DEFAULT");
    }
  }

  PolicyBlocks blocks_;
  sm::QosPolicy policy_;
  Warnings& warnings_;
  NameIndex group_names_{"port-group"};
  NameIndex level_names_{"qos-level"};
  std::map<std::uint64_t, std::size_t> serial_numbers_;
  std::vector<std::function<void()>> links_;
  std::vector<sm::MatchRule> ulp_rules_;
  std::optional<std::size_t> ulp_default_;
};

}  // namespace

sm::QosPolicy read_policy(const TextFile& file, Warnings& warnings) {
  return PolicyReader(file, warnings).read();
}

}  // namespace verbena::qos
