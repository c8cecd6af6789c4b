#include "verbena/cosim/analysis/qos/explain.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "verbena/cosim/analysis/port_tables.hpp"
#include "verbena/cosim/analysis/qos/routes.hpp"
#include "verbena/cosim/analysis/share_predictor.hpp"
#include "verbena/cosim/formats/opensm_engines.hpp"
#include "verbena/cosim/report/wording.hpp"
#include "verbena/cosim/workload/host_kinds.hpp"
#include "verbena/host/sm/policy/subnet_policy.hpp"

namespace verbena::qos_tools {
namespace {

constexpr double kFullLoad = 1.001;  // what rounding does not reach

std::string why_not(sm::Criterion criterion, const sm::PathRequest& request) {
  const auto of_field = [](bool is_given, std::string_view field) {
    return is_given ? fmt::format("it wants another {}", field)
                    : fmt::format("it wants a {}, and the query gives none", field);
  };
  switch (criterion) {
    case sm::Criterion::kSource:
      return "the source is not in its groups";
    case sm::Criterion::kDestination:
      return "the destination is not in its groups";
    case sm::Criterion::kQosClass:
      return of_field(request.qos_class.has_value(), "QoS class");
    case sm::Criterion::kServiceId:
      return of_field(request.service_id.has_value(), "service id");
    case sm::Criterion::kPKey:
      return of_field(request.pkey.has_value(), "pkey");
  }
  return {};
}

const char* why_no_path(sm::PathService::Refusal refusal) {
  using enum sm::PathService::Refusal;
  switch (refusal) {
    case kNoSharedPartition:
      return "the two hosts share no partition in which one is a full member";
    case kPKeyNotShared:
      return "the two hosts are not both in the query's partition, or neither is a full member";
    case kPKeyNotInLevel:
      return "the level does not list the query's pkey";
    case kLevelPKeyNotShared:
      return "the two hosts share none of the level's partitions";
    case kOtherSl:
      return "the level has another SL than the query";
  }
  return "";
}

class Explainer {
 public:
  Explainer(const platform::Platform& platform, const platform::Flows& flows,
            std::size_t first_probe, std::string_view engine)
      : platform_(platform),
        scenario_(platform.scenario()),
        flows_(flows),
        engine_(engine),
        has_traffic_(first_probe > 0),
        subnet_(platform::outline_subnet(scenario_)),
        policy_(subnet_, platform::options_in_force(scenario_.manager)),
        routes_(platform, flows, first_probe) {}

  Explanation explain(const platform::Flows::Flow& probe) {
    const formats::Flow& spec = probe.spec;
    told_ = {spec.name, spec.from.front(), spec.to.front(), spec.profile.query};
    if (!probe.absent.empty()) {
      note(fmt::format("The subnet manager cannot reach {}.",
                       scenario_.topology[probe.absent[0]].name));
      return told_;
    }
    const platform::Flows::Sender& sender = probe.senders.front();
    const sm::PathService service = match(spec.profile, sender.port, *flows_.active_port(told_.to));
    traffic::Path path{spec.profile.sl_is_given ? spec.profile.sl : service.sl,
                       scenario_.fabric.mtu};
    if (sender.reachable.size() > 0) {
      told_.path = path = flows_.path(probe, sender.port, probe.lids.front());
      told_.pkey = platform_.port(sender.port).pkey_at(path.pkey_index);
    } else if (service.refusal) {
      note(fmt::format("There is no path: {}.", why_no_path(*service.refusal)));
      return told_;
    } else {
      note(probe.paths->met_silence() ? "The path query, which travels on SL0, got no answer."
                                      : "The subnet administrator grants no path.");
      path.sl = service.sl;
    }
    if (told_.path && service.level != nullptr && path.sl != service.sl) {
      note(fmt::format("{} overrides the level's SL{}.",
                       spec.profile.sl_is_given ? "The sender's own SL" : "The subnet manager",
                       raw(service.sl)));
    }
    note_what_the_engine_decides(spec.profile);
    if (!told_.path && !spec.profile.sl_is_given && formats::engine_chooses_sls(engine_)) {
      return told_;  // without a path, nothing says which SL the engine would choose
    }
    walk(sender.port, probe.lids.front(), path.sl, packet_bytes_of(spec.profile, path.mtu));
    return told_;
  }

 private:
  void note(std::string text) { told_.notes.push_back(std::move(text)); }

  sm::PathService match(const traffic::Profile& profile, formats::PortRef from,
                        formats::PortRef to) {
    const sm::PathRequest request = platform::request_of(
        policy_, profile, platform::in_outline(from), platform::in_outline(to));
    const sm::PathService service = policy_.service(request);
    told_.query.pkey = request.pkey;
    if (service.level != nullptr) {
      told_.level = {service.level->origin, service.level->name};
    }
    if (service.rule != nullptr) {
      told_.rule = {service.rule->origin, service.rule->use};
    }
    note_what_is_ignored();
    for (const sm::MatchRule& rule : policy_.policy().rules) {
      const auto criterion = policy_.mismatch(rule, request);
      if (!criterion || policy_.dropped()) {
        break;
      }
      told_.passed_rules.push_back({{rule.origin, rule.use}, why_not(*criterion, request)});
    }
    if (!told_.rule && !told_.passed_rules.empty()) {
      note("No rule matches this traffic, so it gets the default level.");
    }
    return service;
  }

  void note_what_the_engine_decides(const traffic::Profile& profile) {
    if (formats::engine_chooses_sls(engine_)) {
      note(fmt::format("OpenSM's {} can choose each path's SL to avoid credit loops, so {}.",
                       engine_,
                       profile.sl_is_given ? "a sender's own SL may deadlock"
                                           : "other pairs of hosts may get other SLs and VLs"));
    }
    if (formats::engine_writes_sl2vl(engine_)) {
      note(fmt::format("{} writes its own SL2VL tables. The VLs shown are those, not the files'.",
                       engine_));
    }
  }

  void note_what_is_ignored() {
    if (const auto& dropped = policy_.dropped()) {
      note(fmt::format("No rule or level has any effect: at {}, {}.", dropped->origin.text(),
                       dropped->value));
    }
    const auto& written = scenario_.manager.options.qos_policy;
    if (scenario_.manager.kind != formats::Manager::kOpenSm || !written) {
      return;
    }
    for (const auto& [text, origin] : written->refused_by_opensm) {
      note(fmt::format("{}: {}.", origin.text(), text));
    }
    if (written->has_scopes()) {
      note("OpenSM ignores the policy's scopes; `verbena qos apply` programs them.");
    }
  }

  void walk(formats::PortRef source, Lid destination, Sl sl, std::uint32_t packet) {
    const std::vector<Crossing> route = routes_.follow(source, destination);
    std::map<std::string, std::vector<std::string>> ports_by_mistake;
    bool is_dropped = false;
    for (auto crossing = route.begin(); crossing != route.end() && !is_dropped; ++crossing) {
      for (const std::string& mistake : cross(*crossing, sl, packet)) {
        ports_by_mistake[mistake].push_back(scenario_.topology.port_name(crossing->output));
      }
      is_dropped = told_.hops.back().vl == kManagementVl;
    }
    for (const auto& [mistake, ports] : ports_by_mistake) {
      note(fmt::format("At {}, {}.", report::listed(ports), mistake));
    }
    if (scenario_.manager.options.adaptive.mode != AdaptiveMode::kOff && route.size() > 2) {
      note("This is the route of the forwarding tables; adaptive routing may take others.");
    }
    const formats::NodeIndex end = scenario_.topology[route.back().output].peer->node;
    if (end != told_.to) {
      note(fmt::format("The forwarding tables lead no further than {}.",
                       scenario_.topology[end].name));
    } else if (has_traffic_ && !is_dropped) {
      note_bottlenecks();
    }
  }

  // Adds a hop, and returns the mistakes there.
  std::vector<std::string> cross(const Crossing& crossing, Sl sl, std::uint32_t packet) {
    const formats::PortRef port = crossing.output;
    const Vl vl = read_sl2vl(platform_, crossing.input, port, sl);
    Explanation::Hop& hop = told_.hops.emplace_back(Explanation::Hop{port, vl, routes_.rate(port)});
    std::vector<std::string> mistakes;
    const Vl asked = policy_.has_qos() && !formats::engine_writes_sl2vl(engine_)
                         ? policy_.sl2vl(platform::in_outline(port), crossing.input)[raw(sl)]
                         : vl;
    if (const auto mistake = mapping_mistake(sl, asked, routes_.operational_vls(port))) {
      mistakes.push_back(*mistake);
    }
    if (vl == kManagementVl) {
      return mistakes;
    }
    const sm::PortQos tables = read_arbitration(platform_, port);
    const Demand& demand = routes_.demand(port);
    BusyVls used = demand.vls;
    used[vl] = packet;
    BusyVls all = used;
    all.merge(routes_.all_vls(port));
    hop.share_among_flows = platform::predict_shares(tables, used)[vl];
    hop.guaranteed_share =
        std::min(platform::predict_shares(tables, all)[vl], hop.share_among_flows);
    hop.offered_load = demand.load;
    std::set<std::string> rivals;
    for (const auto& [other, names] : demand.flows) {
      if (other != vl) {
        rivals.insert(names.begin(), names.end());
      }
    }
    hop.rivals.assign(rivals.begin(), rivals.end());
    std::ranges::copy(arbitration_mistakes(tables, all, vl), std::back_inserter(mistakes));
    return mistakes;
  }

  void note_bottlenecks() {
    std::vector<std::string> weighed;
    std::vector<std::string> on_one_vl;
    for (const Explanation::Hop& hop : told_.hops) {
      if (hop.offered_load > kFullLoad) {
        (hop.rivals.empty() ? on_one_vl : weighed)
            .push_back(scenario_.topology.port_name(hop.port));
      }
    }
    if (!weighed.empty()) {
      note(
          fmt::format("The weights decide at {}, where flows on several VLs offer more than the "
                      "link carries.",
                      report::listed(weighed)));
    } else if (!on_one_vl.empty()) {
      note(fmt::format("The weights do nothing here: the flows that meet at {} are all on one VL.",
                       report::listed(on_one_vl)));
    } else {
      note("The weights do nothing here: the flows never meet at a bottleneck on this route.");
    }
  }

  const platform::Platform& platform_;
  const formats::Scenario& scenario_;
  const platform::Flows& flows_;
  std::string_view engine_;
  bool has_traffic_;
  sm::Subnet subnet_;
  sm::SubnetPolicy policy_;
  Routes routes_;
  Explanation told_;
};

}  // namespace

std::vector<Explanation> explain(const platform::Platform& platform, const platform::Flows& flows,
                                 std::size_t first_probe, std::string_view engine) {
  Explainer explainer(platform, flows, first_probe, engine);
  std::vector<Explanation> explanations;
  for (const platform::Flows::Flow& probe : flows.all().subspan(first_probe)) {
    explanations.push_back(explainer.explain(probe));
  }
  return explanations;
}

}  // namespace verbena::qos_tools
