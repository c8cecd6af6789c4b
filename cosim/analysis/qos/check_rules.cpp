#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "verbena/cosim/analysis/qos/checks.hpp"
#include "verbena/cosim/workload/host_kinds.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::qos_tools {
namespace {

// These bound the work that grows by the square.
constexpr std::size_t kMostRulesCompared = 1024;
constexpr std::size_t kMostPairsMatched = 1 << 16;

using RuleSet = std::set<const sm::MatchRule*>;

void check_unused(Checked& checked) {
  const sm::QosPolicy& policy = checked.policy;
  std::set<std::size_t> groups;
  std::set<std::size_t> levels{policy.default_level};
  const auto use = [&groups](std::initializer_list<sm::GroupList> lists) {
    for (const sm::GroupList& list : lists) {
      groups.insert(list.begin(), list.end());
    }
  };
  for (const sm::MatchRule& rule : policy.rules) {
    use({rule.sources, rule.destinations});
    levels.insert(rule.level);
  }
  for (const sm::VlarbScope& scope : policy.vlarb_scopes) {
    use({scope.groups, scope.across});
  }
  for (const sm::Sl2VlScope& scope : policy.sl2vl_scopes) {
    use({scope.groups, scope.across_from, scope.across_to});
  }
  for (std::size_t index = 0; const sm::QosGroup& group : policy.groups) {
    if (!groups.contains(index)) {
      checked.warn(group.origin, "no rule or scope uses port group " + text::quote(group.name));
    } else if (checked.on_subnet != nullptr && !group.name.empty() &&
               checked.on_subnet->groups().ports(index).empty()) {
      checked.warn(group.origin, fmt::format("port group {} has no port on this fabric",
                                             text::quote(group.name)));
    }
    ++index;
  }
  for (std::size_t index = 0; const sm::QosLevel& level : policy.levels) {
    if (!levels.contains(index++) && !level.name.empty()) {
      checked.warn(level.origin, "no rule picks level " + text::quote(level.name));
    }
  }
}

// Without a partitions file it is only likely that there is none.
void check_partitions(Checked& checked) {
  const auto& partitions = checked.scenario.manager.options.partitions;
  const bool is_sure = partitions || checked.scenario.input != checked.policy.file;
  const auto lacks_all = [&](const sm::NumberSet& pkeys) {
    const auto named = [&](const auto& partition) { return pkeys.contains(raw(partition.first)); };
    return !pkeys.empty() && !pkeys.contains(raw(sm::kDefaultPartition)) &&
           !(partitions && std::ranges::any_of(partitions->by_pkey, named));
  };
  const auto remark = [&](const Origin& origin, bool is_fatal, std::string_view effect) {
    checked.remarks.push_back({is_sure && is_fatal ? Remark::Kind::kError : Remark::Kind::kWarning,
                               origin,
                               fmt::format("{}, {}",
                                           is_sure ? "no partition has this pkey"
                                                   : "unless a partitions file defines this pkey",
                                           effect)});
  };
  for (const sm::QosLevel& level : checked.policy.levels) {
    if (lacks_all(level.pkeys) && !level.name.empty()) {
      remark(level.origin, true,
             "queries that get level " + text::quote(level.name) + " find no path");
    }
  }
  for (const sm::MatchRule& rule : checked.policy.rules) {
    if (lacks_all(rule.pkeys) && (!rule.is_ipoib || checked.on_subnet == nullptr)) {
      remark(rule.origin, rule.is_ipoib,
             rule.is_ipoib ? "OpenSM drops the whole policy" : "no path matches this rule");
    }
  }
}

// An empty criterion allows all.
bool allows_all_of(const sm::NumberSet& wide, const sm::NumberSet& narrow) {
  const auto is_inside = [&wide](const sm::NumberSet::Range& range) {
    const auto around =
        std::ranges::lower_bound(wide.ranges(), range.last, {}, &sm::NumberSet::Range::last);
    return around != wide.ranges().end() && around->first <= range.first;
  };
  return wide.empty() || (!narrow.empty() && std::ranges::all_of(narrow.ranges(), is_inside));
}

class Shadows {
 public:
  explicit Shadows(const sm::SubnetPolicy* on_subnet) : on_subnet_(on_subnet) {}

  bool hides(const sm::MatchRule& earlier, const sm::MatchRule& later) {
    return allows_all_of(earlier.service_ids, later.service_ids) &&
           allows_all_of(earlier.qos_classes, later.qos_classes) &&
           allows_all_of(earlier.pkeys, later.pkeys) &&
           has_all_of(earlier.sources, later.sources) &&
           has_all_of(earlier.destinations, later.destinations);
  }

 private:
  bool has_all_of(const sm::GroupList& wide, const sm::GroupList& narrow) {
    if (wide.empty() || narrow.empty()) {
      return wide.empty();
    }
    const auto is_listed = [&](std::size_t group) { return std::ranges::count(wide, group) > 0; };
    return std::ranges::all_of(narrow, is_listed) ||
           (on_subnet_ != nullptr && !ports(narrow).empty() &&
            std::ranges::includes(ports(wide), ports(narrow)));
  }

  const std::vector<sm::PortRef>& ports(const sm::GroupList& groups) {
    const auto [entry, is_new] = ports_.try_emplace(groups);
    if (std::vector<sm::PortRef>& all = entry->second; is_new) {
      for (const std::size_t group : groups) {
        std::ranges::copy(on_subnet_->groups().ports(group), std::back_inserter(all));
      }
      std::ranges::sort(all);
      all.erase(std::ranges::unique(all).begin(), all.end());
    }
    return entry->second;
  }

  const sm::SubnetPolicy* on_subnet_;
  std::map<sm::GroupList, std::vector<sm::PortRef>> ports_;
};

RuleSet check_shadows(Checked& checked) {
  const std::span rules(checked.policy.rules);
  Shadows shadows(checked.on_subnet);
  RuleSet hidden;
  for (std::size_t index = 0; const sm::MatchRule& rule : rules) {
    const auto before = rules.first(std::min(index++, kMostRulesCompared));
    const auto first =
        std::ranges::find_if(before, [&](const auto& other) { return shadows.hides(other, rule); });
    if (first != before.end() && first->origin.line != rule.origin.line) {
      hidden.insert(&rule);
      checked.warn(rule.origin,
                   fmt::format("this rule never applies: the one at line {} is tried first, and "
                               "matches all that it does",
                               first->origin.line));
    }
  }
  return hidden;
}

// One host's port for each way of being in the rules' groups, and a second to be its partner.
std::vector<sm::PortRef> sample_ports(const Checked& checked,
                                      std::span<const formats::NodeIndex> hosts) {
  std::map<std::vector<bool>, unsigned> seen;
  std::vector<sm::PortRef> sample;
  for (const formats::NodeIndex host : hosts) {
    if (const auto number = checked.scenario.topology[host].first_cabled_port()) {
      const sm::PortRef port = platform::in_outline({host, *number});
      if (++seen[platform::groups_of_rules(*checked.on_subnet, port)] <= 2) {
        sample.push_back(port);
      }
    }
  }
  return sample;
}

// Null stands for no rule. Nothing if it is too much work to tell.
std::optional<RuleSet> rules_of_flow(const Checked& checked, const formats::Flow& flow) {
  const std::vector<sm::PortRef> sources = sample_ports(checked, flow.from);
  const std::vector<sm::PortRef> destinations = sample_ports(checked, flow.to);
  if (sources.size() * destinations.size() > kMostPairsMatched) {
    return std::nullopt;
  }
  RuleSet matched;
  for (const sm::PortRef from : sources) {
    for (const sm::PortRef to : destinations) {
      if (from != to) {
        const auto request = platform::request_of(*checked.on_subnet, flow.profile, from, to);
        matched.insert(checked.on_subnet->service(request).rule);
      }
    }
  }
  return matched;
}

void check_flows(Checked& checked, RuleSet accounted_for) {
  bool knows_all = true;
  for (const formats::Flow& flow : checked.scenario.flows) {
    const traffic::Profile& profile = flow.profile;
    if (profile.pattern == traffic::Pattern::kMulticast) {
      continue;
    }
    const std::optional<RuleSet> matched = rules_of_flow(checked, flow);
    knows_all &= matched.has_value();
    if (matched == RuleSet{nullptr} && (profile.query.service_id || profile.query.qos_class)) {
      checked.warn(flow.origin, fmt::format("flow {} gives a service id or a QoS class, but "
                                            "matches no rule and gets the default level",
                                            flow.name));
    }
    for (const sm::MatchRule* rule : matched.value_or(RuleSet{})) {
      accounted_for.insert(rule);
      if (rule != nullptr && profile.sl_is_given &&
          checked.policy.levels[rule->level].sl != profile.sl) {
        checked.warn(flow.origin, fmt::format("flow {} sets its own sl, which overrides that of {}",
                                              flow.name, rule->origin.text()));
      }
    }
  }
  for (const sm::MatchRule& rule : checked.policy.rules) {
    if (knows_all && !accounted_for.contains(&rule)) {
      checked.remarks.push_back(
          {Remark::Kind::kNote, rule.origin, "none of the scenario's flows matches this rule"});
    }
  }
}

}  // namespace

void check_rules(Checked& checked) {
  check_unused(checked);
  check_partitions(checked);
  RuleSet hidden = check_shadows(checked);
  if (checked.on_subnet != nullptr && !checked.on_subnet->dropped() &&
      !checked.scenario.flows.empty()) {
    check_flows(checked, std::move(hidden));
  }
}

}  // namespace verbena::qos_tools
