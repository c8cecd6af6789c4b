#include "verbena/cosim/formats/scenario_traffic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <unordered_set>

#include "verbena/cosim/formats/size_cdf_reader.hpp"
#include "verbena/host/sm/policy/pkeys.hpp"
#include "verbena/host/text/text.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::formats {
namespace {

using traffic::Pattern;

constexpr unsigned kMaxFlowsPerHost = 1024;
constexpr unsigned kMaxMulticastFlows = 4096;  // the size of a switch's multicast table
constexpr std::int64_t kMaxConnections = 32'768;
constexpr std::int64_t kMaxShift = 1'000'000'000;
constexpr std::int64_t kMostPacketsUnacknowledged = 65'536;
constexpr std::int64_t kMostMessages = 1'000'000'000'000;
constexpr double kLeastLoad = 1e-6;

Pattern pattern_of(const Setting& setting) {
  return setting.choice<Pattern>({{"uniform", Pattern::kUniform},
                                  {"shift", Pattern::kShift},
                                  {"permutation", Pattern::kPermutation},
                                  {"multicast", Pattern::kMulticast},
                                  {"sequence-once", Pattern::kSequenceOnce},
                                  {"sequence-loop", Pattern::kSequenceLoop},
                                  {"sequence-random", Pattern::kSequenceRandom}});
}

Transport transport_of(const Setting& setting) {
  return setting.choice<Transport>({{"uc", Transport::kUc},
                                    {"ud", Transport::kUd},
                                    {"rc", Transport::kRc},
                                    {"tcp", Transport::kTcp},
                                    {"iwarp", Transport::kIwarp}});
}

std::vector<std::uint32_t> message_sizes(const Setting& setting) {
  std::vector<std::uint32_t> sizes;
  for (const Setting& item : setting.items()) {
    sizes.push_back(item.bytes("1B", "2GiB"));
  }
  return sizes;
}

traffic::Arrivals arrivals_of(const Setting& setting) {
  return setting.choice<traffic::Arrivals>(
      {{"poisson", traffic::Arrivals::kPoisson}, {"periodic", traffic::Arrivals::kPeriodic}});
}

// How large a sender's messages are, when they arrive, and how many there are.
void read_message_keys(TableReader& keys, traffic::Profile& profile) {
  const Setting* message = keys.read("message", profile.message_bytes, message_sizes);
  if (const Setting* cdf = keys.find("message_cdf")) {
    if (message != nullptr) {
      cdf->fail("takes the place of `message`, so give only one of them");
    }
    profile.message_cdf = std::make_shared<traffic::SizeDistribution>(
        read_size_cdf(TextFile::read(cdf->path(), cdf->origin)));
    profile.message_bytes = {profile.message_cdf->largest()};
  }
  keys.read("messages", profile.messages, &Setting::integer, 1, kMostMessages);
  keys.read("start", profile.start, &Setting::time, "0", "1h");
  keys.read("load", profile.load, &Setting::number, kLeastLoad, 1.0);
  keys.read("arrivals", profile.arrivals, arrivals_of);
  keys.read("gap", profile.gap, &Setting::time, "0", "1h");
}

// TOML's integers end at 2^63, so the larger ones are strings.
std::uint64_t wide_number(const Setting& setting, std::uint64_t most) {
  const std::string digits = text::lower_case(text::trim(setting.text));
  const auto value =
      digits.starts_with("0x") ? text::parse_hex(digits) : text::parse_decimal(digits);
  if (!value || *value > most) {
    setting.reject(fmt::format("a whole number from 0 to {:#x}", most));
  }
  return *value;
}

void read_query_keys(TableReader& keys, traffic::Profile& profile, Warnings& warnings) {
  const Setting* service_id = keys.find("service_id");
  const Setting* qos_class = keys.find("qos_class");
  const Setting* pkey = keys.find("pkey");
  profile.query = read_path_query(service_id, qos_class, pkey);
  if (pkey != nullptr && traffic::is_offloaded(profile.transport)) {
    pkey->fail("cannot be set for TCP or iWARP, which use the first partition of a host's table");
  }
  for (const Setting* key : {service_id, qos_class}) {
    if (key != nullptr && profile.pattern == Pattern::kMulticast) {
      warn(warnings, key->origin, key->key + " has no effect on multicast, which asks for no path");
    }
  }
}

void require_receivers(const Flow& flow, const Setting& table) {
  if (flow.from.empty() || flow.to.empty()) {
    table.fail("needs hosts, and the topology has none");
  }
  if (flow.to.size() == 1 && flow.from == flow.to) {
    table.fail("sends nothing: its only sender is its only receiver");
  }
  if (flow.profile.pattern == Pattern::kShift && flow.profile.shift % std::ssize(flow.to) == 0) {
    const std::unordered_set<NodeIndex> receivers(flow.to.begin(), flow.to.end());
    if (std::ranges::all_of(flow.from, [&](NodeIndex host) { return receivers.contains(host); })) {
      table.fail(fmt::format("sends nothing: a shift of {} among {} receivers leads each to itself",
                             flow.profile.shift, flow.to.size()));
    }
  }
}

Flow read_flow(const Setting& table, const NodeNames& names, Scenario& scenario) {
  if (table.kind != Setting::Kind::kTable) {
    table.fail("needs a flow's name before it, as in [flow.bulk]");
  }
  Flow flow{table.name, table.origin};
  traffic::Profile& profile = flow.profile;
  profile.message_bytes = {bytes_of(scenario.fabric.mtu)};

  TableReader keys(&table);
  const Setting* from = keys.find("from");
  const Setting* to = keys.find("to");
  keys.read("pattern", profile.pattern, pattern_of);
  const Setting* shift =
      keys.read("shift", profile.shift, &Setting::integer, -kMaxShift, kMaxShift);
  const Setting* transport = keys.read("transport", profile.transport, transport_of);
  read_service_keys(keys, profile, scenario.warnings);
  read_message_keys(keys, profile);
  const Setting* connections =
      keys.read("connections", profile.connections, &Setting::integer, 1, kMaxConnections);
  keys.finish();

  if (connections != nullptr && !traffic::is_offloaded(profile.transport)) {
    warn(scenario.warnings, connections->origin,
         connections->key + " has no effect without transport = \"tcp\" or \"iwarp\"");
  }
  if (profile.pattern == Pattern::kMulticast) {
    if (transport != nullptr && profile.transport != Transport::kUd) {
      transport->reject("\"ud\" for multicast");
    }
    profile.transport = Transport::kUd;
  }
  if (shift != nullptr && profile.pattern != Pattern::kShift) {
    warn(scenario.warnings, shift->origin,
         shift->key + " has no effect without pattern = \"shift\"");
  }
  flow.from = hosts_of(from, names, scenario.topology);
  flow.to = hosts_of(to, names, scenario.topology);
  require_receivers(flow, table);
  return flow;
}

Sink read_sink(const Setting& table, const NodeNames& names, const Topology& topology) {
  if (table.kind != Setting::Kind::kTable) {
    table.fail("needs a sink's name before it, as in [sink.slow]");
  }
  traffic::SinkProfile profile;
  TableReader keys(&table);
  const Setting* hosts = keys.find("hosts");
  keys.read("rate", profile.rate, &Setting::bit_rate, "1Mb/s", "100Tb/s");
  const Setting* length =
      keys.read("hiccup_length", profile.hiccup_length, &Setting::time, "0", "1h");
  const Setting* interval =
      keys.read("hiccup_interval", profile.hiccup_interval, &Setting::time, "0", "1h");
  keys.finish();

  if ((length == nullptr) != (interval == nullptr)) {
    table.fail("needs both hiccup_length and hiccup_interval, or neither");
  }
  if (length != nullptr && profile.hiccup_interval != Picoseconds{} &&
      profile.hiccup_length >= profile.hiccup_interval) {
    length->reject("shorter than hiccup_interval");
  }
  return {hosts_of(hosts, names, topology), profile};
}

}  // namespace

traffic::PathQuery read_path_query(const Setting* service_id, const Setting* qos_class,
                                   const Setting* pkey) {
  constexpr std::uint64_t kLastQosClass = 0xFFF;
  traffic::PathQuery query;
  if (service_id != nullptr) {
    query.service_id = wide_number(*service_id, UINT64_MAX);
  }
  if (qos_class != nullptr) {
    query.qos_class = static_cast<std::uint16_t>(wide_number(*qos_class, kLastQosClass));
  }
  if (pkey != nullptr) {
    query.pkey = sm::as_full(static_cast<PKey>(wide_number(*pkey, UINT16_MAX)));
    if (sm::partition_of(*query.pkey) == PKey{}) {
      pkey->reject("a P_Key whose low 15 bits are not all 0");
    }
  }
  return query;
}

std::vector<NodeIndex> hosts_of(const Setting* setting, const NodeNames& names,
                                const Topology& topology) {
  if (setting == nullptr) {
    return topology.hosts();
  }
  std::vector<NodeIndex> hosts;
  std::unordered_set<NodeIndex> seen;
  for (const Setting& item : setting->items()) {
    for (const NodeIndex host : names.hosts(item.string(), item.origin)) {
      if (seen.insert(host).second) {
        hosts.push_back(host);
      }
    }
  }
  return hosts;
}

void read_service_keys(TableReader& keys, traffic::Profile& profile, Warnings& warnings) {
  keys.read("ack_timeout", profile.ack_timeout, &Setting::integer, 1, 31);
  const Setting* ack_every =
      keys.read("ack_every", profile.ack_every, &Setting::integer, 1, kMostPacketsUnacknowledged);
  if (ack_every != nullptr && profile.transport != Transport::kRc) {
    warn(warnings, ack_every->origin, ack_every->key + " has no effect without transport = \"rc\"");
  }
  profile.sl_is_given =
      keys.read("sl", profile.sl, &Setting::integer, 0, kServiceLevels - 1) != nullptr;
  read_query_keys(keys, profile, warnings);
}

void read_flows(const Setting* flows, const NodeNames& names, Scenario& scenario) {
  std::vector<unsigned> flows_from(scenario.topology.nodes.size());
  unsigned multicast_flows = 0;
  for (const Setting& table : named_tables(flows)) {
    const Flow& flow = scenario.flows.emplace_back(read_flow(table, names, scenario));
    for (const NodeIndex host : flow.from) {
      if (++flows_from[raw(host)] > kMaxFlowsPerHost) {
        table.fail(fmt::format("is one too many for {}: a host sends at most {} flows",
                               text::quote(scenario.topology[host].name), kMaxFlowsPerHost));
      }
    }
    if (flow.profile.pattern == Pattern::kMulticast && ++multicast_flows > kMaxMulticastFlows) {
      table.fail(
          fmt::format("is one too many: a switch holds {} multicast groups", kMaxMulticastFlows));
    }
  }
}

void read_sinks(const Setting* sinks, const NodeNames& names, Scenario& scenario) {
  std::vector<const Setting*> sink_of(scenario.topology.nodes.size());
  for (const Setting& table : named_tables(sinks)) {
    const Sink& sink = scenario.sinks.emplace_back(read_sink(table, names, scenario.topology));
    for (const NodeIndex host : sink.hosts) {
      if (const Setting* other = std::exchange(sink_of[raw(host)], &table)) {
        table.fail(fmt::format("includes {}, which is already in {}",
                               text::quote(scenario.topology[host].name), other->key));
      }
    }
  }
}

}  // namespace verbena::formats
