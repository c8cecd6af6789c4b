#include "verbena/cosim/workload/path_queries.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <map>
#include <set>
#include <utility>

#include "verbena/cosim/formats/opensm_engines.hpp"
#include "verbena/cosim/report/wording.hpp"
#include "verbena/cosim/workload/host_kinds.hpp"
#include "verbena/host/driver/cm/local_port.hpp"
#include "verbena/host/sm/link_limits.hpp"
#include "verbena/host/sm/policy/pkeys.hpp"
#include "verbena/host/sm/policy/qos_policy.hpp"

namespace verbena::platform {
namespace {

namespace path_record = wire::sa::path_record;

// Of one flow's pairs of hosts: up to the first each asks for itself, and past the second it fails.
constexpr std::size_t kMostPairsAskedSingly = 4096;
constexpr std::size_t kMostPairsAsked = 1 << 20;
constexpr unsigned kQueryWindow = 16;

using HostPairs = std::vector<std::pair<NodeIndex, NodeIndex>>;

// The first and the last active host of each kind.
std::vector<NodeIndex> representatives(const Flows& flows, const FlowPaths& paths,
                                       std::span<const NodeIndex> hosts) {
  std::map<NodeIndex, std::pair<NodeIndex, NodeIndex>> by_kind;
  for (const NodeIndex host : hosts) {
    if (flows.active_port(host)) {
      by_kind.try_emplace(paths.kind_of(host), host, host).first->second.second = host;
    }
  }
  std::vector<NodeIndex> chosen;
  for (const auto& [kind, ends] : by_kind) {
    chosen.push_back(ends.first);
    if (ends.second != ends.first) {
      chosen.push_back(ends.second);
    }
  }
  return chosen;
}

HostPairs pairs_to_ask(const Flows& flows, const Flows::Flow& flow, const FlowPaths& paths) {
  const formats::Flow& spec = flow.spec;
  HostPairs pairs;
  if (traffic::has_fixed_partner(spec.profile.pattern)) {
    for (std::size_t sender = 0; const traffic::Place& partner : flows.partners(flow)) {
      if (partner && flows.active_port(spec.from[sender]) && flows.active_port(spec.to[*partner])) {
        pairs.emplace_back(spec.from[sender], spec.to[*partner]);
      }
      ++sender;
    }
    return pairs;
  }
  const std::vector<NodeIndex> senders = representatives(flows, paths, spec.from);
  const std::vector<NodeIndex> receivers = representatives(flows, paths, spec.to);
  if (senders.size() * receivers.size() > kMostPairsAsked) {
    throw InputError(
        spec.origin,
        fmt::format("flow {} needs {} path queries, and the limit is {}; give it fewer "
                    "hosts, or a pattern with fixed partners",
                    spec.name, report::with_commas(senders.size() * receivers.size()),
                    report::with_commas(kMostPairsAsked)));
  }
  for (const NodeIndex from : senders) {
    for (const NodeIndex to : receivers) {
      if (from != to) {
        pairs.emplace_back(from, to);
      }
    }
  }
  return pairs;
}

// Up to kMostPairsAskedSingly pairs in which every sender and receiver is equally likely.
HostPairs sample_of_pairs(const Flows& flows, const formats::Flow& spec) {
  traffic::Random random(0);
  std::set<HostPairs::value_type> pairs;
  for (std::size_t draw = 0; draw < kMostPairsAskedSingly; ++draw) {
    const NodeIndex from = spec.from[random.below(spec.from.size())];
    const NodeIndex to = spec.to[random.below(spec.to.size())];
    if (from != to && flows.active_port(from) && flows.active_port(to)) {
      pairs.emplace(from, to);
    }
  }
  return {pairs.begin(), pairs.end()};
}

double nominal_gbps(regs::port::PhyStatus link) {
  return wire::sa::nominal_mbps(LinkRate{link.width, link.speed}) / 1e3;
}

// OpenSM 3.3.23 has no rate code for NDR or XDR. It reads such a port's LinkSpeedActive, which says
// QDR, and so rates every path over that link as QDR. These are the rates that it may answer so.
std::set<double> rates_of_misread_links(const formats::Topology& topology) {
  std::set<double> gbps;
  for (const PortRef end : topology.links()) {
    if (const LinkRate link = topology.link_rate(end); link.speed >= LaneSpeed::kNdr) {
      gbps.insert(nominal_gbps({.width = link.width, .speed = LaneSpeed::kQdr}));
    }
  }
  return gbps;
}

}  // namespace

class PathQueries::State {
 public:
  State(const Platform& platform, Hosts& hosts, Flows& flows, std::string_view routing,
        std::function<void()> finished)
      : platform_(platform),
        manager_(platform.scenario().manager),
        hosts_(hosts),
        flows_(flows),
        routing_chooses_sls_(formats::engine_chooses_sls(routing)),
        finished_(std::move(finished)) {
    for (std::size_t index = 0; index < flows.all().size(); ++index) {
      const traffic::Profile& profile = flows.all()[index].spec.profile;
      if (profile.pattern != traffic::Pattern::kMulticast &&
          (needs_grant(profile) || !policy_is_known(manager_) ||
           (routing_chooses_sls_ && !profile.sl_is_given))) {
        add_flow(index);
      }
    }
    if (!askers_.empty() && manager_.options.qos_policy) {
      policy_.emplace(subnet_.emplace(outline_subnet(platform.scenario())),
                      options_in_force(manager_));
    }
    if (!askers_.empty() && !policy_is_known(manager_)) {
      misread_gbps_ = rates_of_misread_links(platform.topology());
    }
    start_round();
  }

  bool done() const { return answered_ == askers_.size(); }
  std::size_t unheard_hosts() const { return unheard_.size(); }

 private:
  // In this order, a window's queries come from different hosts.
  struct Question {
    NodeIndex to;
    NodeIndex from;
    bool over_ipoib;
    traffic::PathQuery query;

    auto operator<=>(const Question&) const = default;
  };
  using Askers = std::map<Question, std::vector<std::size_t>>;  // the flows that want each answer

  // Such a flow leaves out the pairs that get no path. Any other flow asks only for its SL and its
  // limits, and must also run under a manager that has no subnet administrator.
  bool needs_grant(const traffic::Profile& profile) const {
    return manager_.options.qos_policy || manager_.options.partitions || !profile.query.empty();
  }

  void add_flow(std::size_t index) {
    const Flows::Flow& flow = flows_.all()[index];
    const traffic::Profile& profile = flow.spec.profile;
    const bool is_large = !traffic::has_fixed_partner(profile.pattern) &&
                          flow.spec.from.size() * flow.spec.to.size() > kMostPairsAskedSingly;
    const bool shares = is_large && policy_is_known(manager_) && !routing_chooses_sls_;
    if (shares && !kinds_) {
      kinds_ = sort_into_kinds(platform_, flows_);
    }
    flows_.paths(index) = std::make_unique<FlowPaths>(shares ? kinds_ : nullptr);
    FlowPaths& paths = *flows_.paths(index);
    if (needs_grant(profile)) {
      return add_pairs(index, pairs_to_ask(flows_, flow, paths));
    }
    paths.set_default({profile.sl, platform_.scenario().fabric.mtu});
    if (is_large) {
      sampled_flows_.push_back(index);
    }
    add_pairs(index,
              is_large ? sample_of_pairs(flows_, flow.spec) : pairs_to_ask(flows_, flow, paths));
  }

  void add_pairs(std::size_t flow, const HostPairs& pairs) {
    const traffic::Profile& profile = flows_.all()[flow].spec.profile;
    for (const auto& [from, to] : pairs) {
      askers_[{to, from, traffic::is_offloaded(profile.transport), profile.query}].push_back(flow);
    }
  }

  void start_round() {
    answered_ = 0;
    next_ = askers_.begin();
    for (unsigned slot = 0; slot < kQueryWindow; ++slot) {
      ask_next();
    }
  }

  // A large flow whose sample got one answer throughout takes that for all its pairs. If the
  // answers differ, every pair asks.
  void end_round() {
    askers_.clear();
    for (const std::size_t index : std::exchange(sampled_flows_, {})) {
      FlowPaths& paths = *flows_.paths(index);
      if (const auto common = paths.common_path()) {
        paths.replace_all(*common, platform_.topology().nodes.size());
      } else if (!paths.met_silence()) {
        add_pairs(index, pairs_to_ask(flows_, flows_.all()[index], paths));
      }
    }
    start_round();
  }

  bool can_do_without(const Askers::value_type& entry) const {
    return !needs_grant(flows_.all()[entry.second.front()].spec.profile);
  }

  // A host that has waited in vain once asks no more. After any silence, neither do the flows that
  // can do without an answer.
  void ask_next() {
    for (; next_ != askers_.end() &&
           (unheard_.contains(next_->first.from) || (!unheard_.empty() && can_do_without(*next_)));
         ++next_) {
      give_up(*next_);
      ++answered_;
    }
    if (next_ != askers_.end()) {
      const Askers::value_type& entry = *next_++;
      hosts_.driver(entry.first.from).state.when_known([this, &entry] {
        platform_.calendar(entry.first.from).report([this, &entry](Picoseconds /*time*/) {
          ask(entry);
        });
      });
    }
  }

  void ask(const Askers::value_type& entry) {
    namespace part = path_record::component;
    // A user's manager may have ended after one sweep, and its flows should not start late.
    const Picoseconds patience = milliseconds(
        manager_.kind == formats::Manager::kNone && can_do_without(entry) ? 1'000 : 8'000);
    const auto& [to, from, over_ipoib, query] = entry.first;
    driver::cm::LocalPort& port = ports_.try_emplace(from, hosts_.driver(from)).first->second;
    driver::cm::Path record{};
    wire::sa::ComponentMask given = part::kSgid | part::kDgid | part::kPathCount;
    const auto give = [&](auto field, wire::sa::ComponentMask component, const auto& value) {
      if (value) {
        field.set(record, *value);
        given |= component;
      }
    };
    path_record::kSgid.set(record, port.gid());
    path_record::kDgid.set(record,
                           port.gid_of(*hosts_.driver(from).directory.find(Hosts::address_of(to))));
    path_record::kPathCount.set(record, 1);
    give(path_record::kServiceId, part::kServiceId, query.service_id);
    give(path_record::kQosClass, part::kQosClass, query.qos_class);
    give(path_record::kPKey, part::kPKey, over_ipoib ? port.pkey() : query.pkey);
    port.ask_sa(wire::Method::kGet, path_record::kId, given, record, patience,
                [this, &entry](int error, wire::ConstBytes answer) {
                  driver::cm::Path found{};
                  std::ranges::copy(answer.first(std::min(answer.size(), found.size())),
                                    found.begin());
                  platform_.calendar(entry.first.from)
                      .report([this, &entry, error, found](Picoseconds /*time*/) {
                        take_answer(entry, error, found);
                      });
                });
  }

  void take_answer(const Askers::value_type& entry, int error, wire::ConstBytes record) {
    if (error == 0) {
      grant(entry, record);
    } else if (error == ETIMEDOUT) {
      give_up(entry);
    }
    ++answered_;
    ask_next();
    if (done()) {
      end_round();
    }
    if (done() && finished_) {
      finished_();
    }
  }

  void give_up(const Askers::value_type& entry) {
    unheard_.insert(entry.first.from);
    for (const std::size_t flow : entry.second) {
      flows_.paths(flow)->note_silence();
    }
  }

  void grant(const Askers::value_type& entry, wire::ConstBytes record) {
    const auto& [question, flows] = entry;
    const PortRef port{question.from, ports_.at(question.from).number()};
    const auto pkey_index =
        platform_.port(port).find_pkey(sm::as_full(path_record::kPKey.get(record)));
    if (!pkey_index) {
      return;
    }
    const formats::Scenario& scenario = platform_.scenario();
    traffic::Path path{
        .mtu = std::clamp(path_record::kMtu.value.get(record), Mtu::k256, scenario.fabric.mtu),
        .pkey_index = static_cast<std::uint8_t>(*pkey_index)};
    for (const std::size_t flow : flows) {
      const traffic::Profile& profile = flows_.all()[flow].spec.profile;
      const auto limit = rate_limit(profile, question, path_record::kRate.value.get(record));
      const double share = (limit ? sm::speed_of(*limit).gigabits_per_second : 0) /
                           nominal_gbps(platform_.peek<regs::port::PhyStatus>(port));
      path.rate_share = share > 0 && share < 1 ? share : 1;
      path.sl = profile.sl_is_given ? profile.sl : path_record::kSl.get(record);
      flows_.paths(flow)->add(question.from, question.to, path);
    }
  }

  // A record's rate is the lowest of the path's links and of its level's rate-limit. Only that
  // limit is for the sender to keep to: a slow link holds the sender back by itself.
  std::optional<sm::Rate> rate_limit(const traffic::Profile& profile, const Question& question,
                                     sm::Rate granted) const {
    if (!policy_is_known(manager_)) {
      return misread_gbps_.contains(sm::speed_of(granted).gigabits_per_second)
                 ? std::nullopt
                 : std::optional(granted);
    }
    if (!policy_) {
      return std::nullopt;
    }
    const auto end_port = [this](NodeIndex host) {
      return in_outline({host, *platform_.topology()[host].first_cabled_port()});
    };
    const sm::QosLevel* level =
        policy_
            ->service(request_of(*policy_, profile, end_port(question.from), end_port(question.to)))
            .level;
    const bool applied = level != nullptr && level->rate_limit &&
                         sm::data_rate_of(granted) <= sm::data_rate_of(*level->rate_limit);
    return applied ? level->rate_limit : std::nullopt;
  }

  const Platform& platform_;
  const formats::ManagerSettings& manager_;
  Hosts& hosts_;
  Flows& flows_;
  bool routing_chooses_sls_;
  std::optional<sm::Subnet> subnet_;  // these two are there if the scenario has a QoS policy
  std::optional<sm::SubnetPolicy> policy_;
  std::set<double> misread_gbps_;
  std::vector<std::size_t> sampled_flows_;
  std::function<void()> finished_;
  std::shared_ptr<const HostKinds> kinds_;
  std::map<NodeIndex, driver::cm::LocalPort> ports_;
  Askers askers_;
  Askers::const_iterator next_;
  std::size_t answered_ = 0;
  std::set<NodeIndex> unheard_;
};

PathQueries::PathQueries(const Platform& platform, Hosts& hosts, Flows& flows,
                         std::string_view routing, std::function<void()> finished)
    : state_(std::make_unique<State>(platform, hosts, flows, routing, std::move(finished))) {}

PathQueries::~PathQueries() = default;

bool PathQueries::done() const {
  return state_->done();
}

std::vector<std::string> PathQueries::failures() const {
  if (state_->unheard_hosts() == 0) {
    return {};
  }
  return {"the subnet administrator did not answer the path queries of " +
          report::counted(state_->unheard_hosts(), "host")};
}

}  // namespace verbena::platform
