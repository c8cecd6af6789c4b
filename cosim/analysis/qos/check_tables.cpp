#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "verbena/cosim/analysis/qos/arbitration.hpp"
#include "verbena/cosim/analysis/qos/checks.hpp"
#include "verbena/cosim/formats/opensm_engines.hpp"
#include "verbena/cosim/report/wording.hpp"
#include "verbena/cosim/workload/host_kinds.hpp"
#include "verbena/firmware/wire/headers.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::qos_tools {
namespace {

// The first of the routing engines that OpenSM may use and that fits, or empty.
std::string_view engine_that(bool (*fits)(std::string_view), const Checked& checked) {
  const auto engines = text::split(checked.scenario.manager.engines, ',');
  const auto found = std::ranges::find_if(engines, fits);
  return found == engines.end() ? std::string_view() : *found;
}

std::set<Sl> sls_of_paths(const Checked& checked) {
  std::set<Sl> sls;
  for (const sm::QosLevel& level : checked.policy.levels) {
    sls.insert(level.sl);
  }
  const auto& partitions = checked.scenario.manager.options.partitions;
  if (partitions && sls.empty()) {
    for (const auto& [pkey, partition] : partitions->by_pkey) {
      sls.insert(partition.sl);
    }
  }
  return sls;
}

// Those that are known to carry traffic, on VLs that the files decide. Path queries use SL0.
std::set<Sl> sls_in_use(const Checked& checked) {
  if (!engine_that(formats::engine_writes_sl2vl, checked).empty()) {
    return {};
  }
  std::set<Sl> sls = engine_that(formats::engine_chooses_sls, checked).empty()
                         ? sls_of_paths(checked)
                         : std::set<Sl>{};
  sls.insert(Sl{});
  for (const formats::Flow& flow : checked.scenario.flows) {
    if (flow.profile.sl_is_given) {
      sls.insert(flow.profile.sl);
    }
  }
  return sls;
}

// Gathers the ports of each mistake, so that it is told once.
class TableCheck {
 public:
  explicit TableCheck(Checked& checked)
      : checked_(checked),
        scenario_(checked.scenario),
        options_(*scenario_.manager.options.qos),
        sls_(sls_in_use(checked)),
        vls_(std::min(scenario_.manager.options.max_operational_vls,
                      checked.on_subnet != nullptr ? scenario_.fabric.vls : VlCount::k15)),
        options_origin_{scenario_.manager.config_file.empty() ? checked.policy.file
                                                              : scenario_.manager.config_file} {}

  void on_fabric() {
    for (const formats::PortRef end : scenario_.topology.links()) {
      look_at(end);
      look_at(*scenario_.topology[end].peer);
    }
    const auto warn_if_idle = [this](const auto& scope) {
      if (!selecting_.contains(&scope.origin)) {
        checked_.warn(scope.origin, "this scope selects no port on this fabric");
      }
    };
    std::ranges::for_each(checked_.policy.vlarb_scopes, warn_if_idle);
    std::ranges::for_each(checked_.policy.sl2vl_scopes, warn_if_idle);
  }

  // Which scopes meet at a port is unknown, so each is tried on top of the options alone.
  void anywhere() {
    const bool options_map_all = checked_.policy.sl2vl_scopes.empty();
    for (const sm::PortQos* options : {&options_.adapter, &options_.switch_external}) {
      BusyVls busy;
      look_at_mapping(options_origin_, options->sl2vl, busy);
      look_at_arbitration(options_origin_, *options, busy);
      for (const sm::VlarbScope& scope : checked_.policy.vlarb_scopes) {
        look_at_arbitration(scope.origin,
                            {scope.high_limit.value_or(options->high_limit),
                             scope.high.value_or(options->high), scope.low.value_or(options->low)},
                            options_map_all ? busy : BusyVls{});
      }
    }
    for (const sm::Sl2VlScope& scope : checked_.policy.sl2vl_scopes) {
      BusyVls busy;
      look_at_mapping(scope.origin, scope.table, busy);
    }
  }

  void report() {
    note_what_the_engine_decides();
    for (const auto& [mistake, ports] : ports_by_mistake_) {
      std::vector<std::string> names;
      for (const formats::PortRef port : ports) {
        names.push_back(scenario_.topology.port_name(port));
      }
      checked_.warn(*mistake.first, names.empty() ? mistake.second
                                                  : fmt::format("at {}, {}", report::listed(names),
                                                                mistake.second));
    }
  }

 private:
  void note_what_the_engine_decides() {
    std::string text;
    if (const auto maps = engine_that(formats::engine_writes_sl2vl, checked_); !maps.empty()) {
      text = fmt::format(
          "OpenSM's {} chooses each path's SL and writes its own SL2VL tables, so "
          "VLs and weights are not checked",
          maps);
    } else if (const auto sls = engine_that(formats::engine_chooses_sls, checked_); !sls.empty()) {
      text = fmt::format(
          "OpenSM's {} can choose each path's SL in place of its level's, so only "
          "SL0 and the SLs that flows name are checked",
          sls);
    } else {
      return;
    }
    checked_.remarks.push_back(
        {Remark::Kind::kNote, options_origin_,
         text + "; `verbena qos explain --sm opensm` shows what a pair of hosts gets"});
  }

  void look_at(formats::PortRef port) {
    port_ = port;
    const sm::SubnetPolicy& policy = *checked_.on_subnet;
    const sm::PortRef ref = platform::in_outline(port);
    const formats::Node& node = scenario_.topology[port.node];
    const sm::PortQos tables = policy.arbitration(ref);
    std::set<const sm::Sl2VlScope*> mappings;
    for (unsigned input = node.is_switch() ? 1 : 0;
         input <= (node.is_switch() ? node.port_count() : 0); ++input) {
      if (!node.is_switch() || (node.ports[input].peer && input != raw(port.port))) {
        const auto scopes = policy.sl2vl_scopes(ref, static_cast<PortNumber>(input));
        look_for_overlaps(scopes, "sl2vl-table", [](const auto&) { return true; });
        mappings.insert(scopes.empty() ? nullptr : scopes.back());
      }
    }
    BusyVls busy;
    for (const sm::Sl2VlScope* scope : mappings) {
      look_at_mapping(scope != nullptr ? scope->origin : options_origin_,
                      scope != nullptr ? scope->table : tables.sl2vl, busy);
    }
    const auto scopes = policy.vlarb_scopes(ref);
    look_for_overlaps(scopes, "vlarb-high", &sm::VlarbScope::high);
    look_for_overlaps(scopes, "vlarb-low", &sm::VlarbScope::low);
    look_for_overlaps(scopes, "vl-high-limit", &sm::VlarbScope::high_limit);
    look_at_arbitration(scopes.empty() ? options_origin_ : scopes.back()->origin, tables, busy);
  }

  template <class Scope, class Gives>
  void look_for_overlaps(const std::vector<const Scope*>& scopes, std::string_view key,
                         Gives gives) {
    const Scope* earlier = nullptr;
    for (const Scope* scope : scopes) {
      selecting_.insert(&scope->origin);
      if (!std::invoke(gives, *scope)) {
        continue;
      }
      if (earlier != nullptr) {
        add(scope->origin, fmt::format("this scope overlaps the one at line {}, and its {} wins",
                                       earlier->origin.line, key));
      }
      earlier = scope;
    }
  }

  void look_at_mapping(const Origin& origin, const sm::Sl2VlTable& table, BusyVls& busy) {
    for (const Sl sl : sls_) {
      const Vl asked = table[raw(sl)];
      if (const auto mistake = mapping_mistake(sl, asked, vls_)) {
        add(origin, *mistake);
      }
      if (asked != kManagementVl) {
        busy[sm::fold_vl(asked, vls_)] =
            wire::packet_bytes(bytes_of(scenario_.fabric.mtu), false, false);
      }
    }
  }

  void look_at_arbitration(const Origin& origin, sm::PortQos tables, const BusyVls& busy) {
    if (vls_ == VlCount::k1 && scenario_.fabric.vls == VlCount::k1) {
      return;  // such a port has no tables
    }
    for (auto* table : {&tables.high, &tables.low}) {
      for (sm::ArbitrationEntry& entry : *table) {
        entry.vl = sm::fold_vl(entry.vl, vls_);
      }
    }
    for (const std::string& mistake : arbitration_mistakes(tables, busy)) {
      add(origin, mistake);
    }
  }

  void add(const Origin& origin, const std::string& mistake) {
    std::set<formats::PortRef>& ports = ports_by_mistake_[{&origin, mistake}];
    if (port_) {
      ports.insert(*port_);
    }
  }

  Checked& checked_;
  const formats::Scenario& scenario_;
  const sm::QosOptions& options_;
  std::set<Sl> sls_;
  VlCount vls_;
  Origin options_origin_;
  std::optional<formats::PortRef> port_;  // that is being looked at
  std::set<const Origin*> selecting_;     // the scopes that select some port
  std::map<std::pair<const Origin*, std::string>, std::set<formats::PortRef>> ports_by_mistake_;
};

}  // namespace

void check_tables(Checked& checked) {
  if (!checked.scenario.manager.options.qos) {
    return;
  }
  TableCheck tables(checked);
  if (checked.on_subnet != nullptr) {
    tables.on_fabric();
  } else {
    tables.anywhere();
  }
  tables.report();
}

}  // namespace verbena::qos_tools
