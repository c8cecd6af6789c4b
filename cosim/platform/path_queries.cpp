#include "verbena/cosim/platform/path_queries.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <map>
#include <set>

#include "verbena/cosim/platform/host_kinds.hpp"
#include "verbena/cosim/report/wording.hpp"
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
std::vector<NodeIndex> spokesmen(const Flows& flows, const FlowPaths& paths,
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
  const std::vector<NodeIndex> senders = spokesmen(flows, paths, spec.from);
  const std::vector<NodeIndex> receivers = spokesmen(flows, paths, spec.to);
  if (senders.size() * receivers.size() > kMostPairsAsked) {
    throw InputError(spec.origin,
                     fmt::format("flow {} needs {} path queries, and the limit is {}", spec.name,
                                 report::with_commas(senders.size() * receivers.size()),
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

// As path records count it: before line coding, and with FDR10 passing for QDR.
double nominal_gbps(regs::port::PhyStatus link) {
  constexpr std::array kByLaneSpeed{2.5, 5.0, 10.0, 10.0, 14.0, 25.0, 50.0, 100.0, 200.0};
  return raw(link.width) * kByLaneSpeed[raw(link.speed)];
}

// Any other rate is that of a slow link, which holds a sender back by itself.
bool is_a_levels_limit(const formats::ManagerSettings& manager, sm::Rate rate) {
  const auto& policy = manager.options.qos_policy;
  return policy ? std::ranges::count(policy->levels, rate, &sm::QosLevel::rate_limit) > 0
                : !policy_is_known(manager);
}

}  // namespace

class PathQueries::State {
 public:
  State(const Platform& platform, Hosts& hosts, Flows& flows, std::function<void()> finished)
      : platform_(platform), hosts_(hosts), flows_(flows), finished_(std::move(finished)) {
    const sm::Options& options = platform.scenario().manager.options;
    for (std::size_t index = 0; index < flows.all().size(); ++index) {
      const traffic::Profile& profile = flows.all()[index].spec.profile;
      if (profile.pattern != traffic::Pattern::kMulticast &&
          (options.qos_policy || options.partitions || !profile.query.empty())) {
        add_flow(index);
      }
    }
    next_ = askers_.begin();
    for (unsigned slot = 0; slot < kQueryWindow; ++slot) {
      ask_next();
    }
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

  void add_flow(std::size_t index) {
    const Flows::Flow& flow = flows_.all()[index];
    const traffic::Profile& profile = flow.spec.profile;
    const bool shares = !traffic::has_fixed_partner(profile.pattern) &&
                        flow.spec.from.size() * flow.spec.to.size() > kMostPairsAskedSingly;
    if (shares && !kinds_) {
      kinds_ = sort_into_kinds(platform_, flows_);
    }
    const FlowPaths& paths = flows_.paths(index).emplace(shares ? kinds_ : nullptr);
    for (const auto& [from, to] : pairs_to_ask(flows_, flow, paths)) {
      askers_[{to, from, traffic::is_offloaded(profile.transport), profile.query}].push_back(index);
    }
  }

  // A host that has waited in vain once asks no more.
  void ask_next() {
    for (; next_ != askers_.end() && unheard_.contains(next_->first.from); ++next_) {
      give_up(*next_);
      ++answered_;
    }
    if (next_ != askers_.end()) {
      const Askers::value_type& entry = *next_++;
      hosts_.driver(entry.first.from).state.when_known([this, &entry] { ask(entry); });
    }
  }

  void ask(const Askers::value_type& entry) {
    namespace part = path_record::component;
    constexpr Picoseconds kPatience = milliseconds(8'000);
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
    port.ask_sa(wire::Method::kGet, path_record::kId, given, record, kPatience,
                [this, &entry](int error, wire::ConstBytes answer) {
                  if (error == 0) {
                    grant(entry, answer);
                  } else if (error == ETIMEDOUT) {
                    give_up(entry);
                  }
                  ++answered_;
                  ask_next();
                  if (done() && finished_) {
                    finished_();
                  }
                });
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
    const sm::Rate rate = path_record::kRate.value.get(record);
    const double share = sm::speed_of(rate).gigabits_per_second /
                         nominal_gbps(platform_.peek<regs::port::PhyStatus>(port));
    if (share > 0 && share < 1 && is_a_levels_limit(scenario.manager, rate)) {
      path.rate_share = share;
    }
    for (const std::size_t flow : flows) {
      const traffic::Profile& profile = flows_.all()[flow].spec.profile;
      path.sl = profile.sl_is_given ? profile.sl : path_record::kSl.get(record);
      flows_.paths(flow)->add(question.from, question.to, path);
    }
  }

  const Platform& platform_;
  Hosts& hosts_;
  Flows& flows_;
  std::function<void()> finished_;
  std::shared_ptr<const HostKinds> kinds_;
  std::map<NodeIndex, driver::cm::LocalPort> ports_;
  Askers askers_;
  Askers::const_iterator next_;
  std::size_t answered_ = 0;
  std::set<NodeIndex> unheard_;
};

PathQueries::PathQueries(const Platform& platform, Hosts& hosts, Flows& flows,
                         std::function<void()> finished)
    : state_(std::make_unique<State>(platform, hosts, flows, std::move(finished))) {}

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
