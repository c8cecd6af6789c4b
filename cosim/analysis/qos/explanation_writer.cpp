#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ostream>

#include "verbena/cosim/analysis/qos/explain.hpp"
#include "verbena/cosim/report/wording.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::qos_tools {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kMostPassedRulesShown = 10;

std::string text_of(const Explanation::Clause& clause) {
  return clause.name.empty()
             ? clause.origin.text()
             : fmt::format("{} ({})", text::quote(clause.name), clause.origin.text());
}

std::string text_of(const traffic::PathQuery& query) {
  std::vector<std::string> fields;
  if (query.service_id) {
    fields.push_back(fmt::format("service id {:#x}", *query.service_id));
  }
  if (query.qos_class) {
    fields.push_back(fmt::format("QoS class {}", *query.qos_class));
  }
  if (query.pkey) {
    fields.push_back(fmt::format("pkey {:#06x}", raw(*query.pkey)));
  }
  return fields.empty() ? "no service id, QoS class or pkey" : report::listed(fields);
}

std::string text_of(const traffic::Path& path, PKey pkey) {
  return fmt::format("SL{}, MTU {}, pkey {:#06x}{}", raw(path.sl), bytes_of(path.mtu), raw(pkey),
                     path.rate_share < 1 ? fmt::format(", limited to {:.3g}% of the sender's link",
                                                       100 * path.rate_share)
                                         : "");
}

void write_hops(const formats::Topology& topology, std::span<const Explanation::Hop> hops,
                std::ostream& out) {
  std::size_t width = 4;
  for (const Explanation::Hop& hop : hops) {
    width = std::max(width, topology.port_name(hop.port).size());
  }
  out << fmt::format("\n{:{}}  VL  {:>21}  Among flows  Offered  Other VLs carry\n", "Port", width,
                     "Guaranteed");
  for (const Explanation::Hop& hop : hops) {
    out << fmt::format("{:{}}  {:2}  {:5.1f}%  {:8.2f} Gb/s  {:10.1f}%  {:6.0f}%  {}\n",
                       topology.port_name(hop.port), width, raw(hop.vl), 100 * hop.guaranteed_share,
                       hop.guaranteed_share * hop.link.gigabits_per_second,
                       100 * hop.share_among_flows, 100 * hop.offered_load,
                       hop.rivals.empty() ? "nothing" : report::listed(hop.rivals));
  }
}

void write_one(const formats::Topology& topology, const Explanation& told, std::ostream& out) {
  const auto line = [&out](std::string_view label, const std::string& text) {
    out << fmt::format("{:7}{}\n", label, text);
  };
  out << fmt::format("From {} to {}{}\n", topology[told.from].name, topology[told.to].name,
                     told.flow.empty() ? "" : ", as flow " + told.flow);
  line("Query", text_of(told.query));
  const std::size_t shown = std::min(told.passed_rules.size(), kMostPassedRulesShown);
  for (const auto& [rule, why] : std::span(told.passed_rules).first(shown)) {
    line("Not", text_of(rule) + ": " + why);
  }
  if (shown < told.passed_rules.size()) {
    line("Not", report::counted(told.passed_rules.size() - shown, "more rule"));
  }
  line("Rule", told.rule ? text_of(*told.rule) : "none");
  line("Level", told.level ? text_of(*told.level) : "none");
  line("Path", told.path ? text_of(*told.path, told.pkey) : "none");
  if (!told.hops.empty()) {
    write_hops(topology, told.hops, out);
  }
  if (!told.notes.empty()) {
    out << fmt::format("\n{}\n", fmt::join(told.notes, "\n"));
  }
}

Json json_of(const Explanation::Clause& clause) {
  return {{"name", clause.name}, {"file", clause.origin.source}, {"line", clause.origin.line}};
}

Json json_of(const formats::Topology& topology, const Explanation& told) {
  Json json{{"flow", told.flow.empty() ? Json() : Json(told.flow)},
            {"from", topology[told.from].name},
            {"to", topology[told.to].name},
            {"passed_rules", Json::array()},
            {"rule", told.rule ? json_of(*told.rule) : Json()},
            {"level", told.level ? json_of(*told.level) : Json()},
            {"path", nullptr},
            {"hops", Json::array()},
            {"notes", told.notes}};
  for (const auto& [rule, why] : told.passed_rules) {
    json["passed_rules"].emplace_back(json_of(rule))["why"] = why;
  }
  if (told.path) {
    json["path"] = {{"sl", raw(told.path->sl)},
                    {"mtu", bytes_of(told.path->mtu)},
                    {"pkey", raw(told.pkey)},
                    {"rate_share", told.path->rate_share}};
  }
  for (const Explanation::Hop& hop : told.hops) {
    json["hops"].push_back({{"port", topology.port_name(hop.port)},
                            {"vl", raw(hop.vl)},
                            {"link_gbps", hop.link.gigabits_per_second},
                            {"guaranteed_share", hop.guaranteed_share},
                            {"share_among_flows", hop.share_among_flows},
                            {"offered_load", hop.offered_load},
                            {"rivals", hop.rivals}});
  }
  return json;
}

}  // namespace

void write_text(const formats::Topology& topology, std::span<const Explanation> explanations,
                std::ostream& out) {
  for (const Explanation& told : explanations) {
    out << (&told == explanations.data() ? "" : "\n");
    write_one(topology, told, out);
  }
}

void write_json(const formats::Topology& topology, std::span<const Explanation> explanations,
                std::ostream& out) {
  Json all = Json::array();
  for (const Explanation& told : explanations) {
    all.push_back(json_of(topology, told));
  }
  out << all.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

}  // namespace verbena::qos_tools
