// The commands of `verbena ctl` that only look.

#include "verbena/cosim/control/inspection.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <nlohmann/json.hpp>

#include "verbena/cosim/control/controlled.hpp"
#include "verbena/cosim/control/counter_names.hpp"
#include "verbena/cosim/report/wording.hpp"
#include "verbena/firmware/regs/catalog_types.hpp"
#include "verbena/host/text/spelling.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::live {
namespace {

using formats::NodeIndex;
using formats::PortRef;
using report::counted;
using report::with_commas;
using Json = nlohmann::ordered_json;
namespace catalog = regs::catalog;

Answer answer_of(std::string text, const Json& json) {
  return {std::move(text), json.dump(2, ' ', false, Json::error_handler_t::replace)};
}

void add_errors(const Controlled& fabric, PortRef port, std::string& text, Json& list) {
  const link::Noise noise = fabric.platform().noise(port);
  Json counters = Json::object();
  std::string line;
  for (unsigned index = 0; index <= raw(PortCounter::kVl15Dropped); ++index) {
    if (const auto count = fabric.platform().counter(port, static_cast<PortCounter>(index))) {
      const std::string name(kCounterNames[index].substr(kCounterNames[index].find('.') + 1));
      counters[name] = count;
      line += fmt::format("  {} {}", name, count);
    }
  }
  if (noise.bit_error_rate > 0) {
    line += fmt::format("  (bit error rate {:g})", noise.bit_error_rate);
  }
  if (noise.mad_loss > 0) {
    line += fmt::format("  (loses {:g}% of MADs{})", noise.mad_loss * 100,
                        noise.attribute ? fmt::format(" for {:#x}", raw(*noise.attribute)) : "");
  }
  if (!line.empty()) {
    text += fabric.topology().port_name(port) + line + '\n';
    list.push_back({{"node", fabric.topology()[port.node].name},
                    {"port", raw(port.port)},
                    {"bit_error_rate", noise.bit_error_rate},
                    {"mad_loss", noise.mad_loss},
                    {"counters", counters}});
  }
}

class RegisterListing {
 public:
  RegisterListing(const platform::Platform& platform, NodeIndex node)
      : platform_(platform), node_(node) {}

  void add(const catalog::Block& block, unsigned instance, const catalog::Register& reg) {
    const std::string name =
        fmt::format("{}{}.{}", block.name,
                    block.window.instances > 1 ? fmt::format("[{}]", instance) : "", reg.name);
    const std::uint32_t address = block.window.base + instance * block.window.stride + reg.offset;
    for (unsigned element = 0; element < reg.count; ++element) {
      const std::uint64_t value = read(address + element * reg.width / 8, reg.width);
      if (reg.count == 1) {
        add(name, reg, value);
      } else if (value != 0) {
        add(fmt::format("{}[{}]", name, element), reg, value);
      }
    }
  }

  Answer answer() const { return answer_of(text_, json_); }

 private:
  std::uint64_t read(std::uint32_t address, unsigned width) const {
    std::uint64_t value = 0;
    for (unsigned bit = 0; bit < width; bit += 32) {
      regs::WordBytes bytes{};
      platform_.peek(node_, address + bit / 8, bytes);
      value |= std::uint64_t{regs::get_word(bytes)} << bit;
    }
    return value;
  }

  void add(const std::string& name, const catalog::Register& reg, std::uint64_t value) {
    text_ += fmt::format("{:<32} {:#0{}x}", name, value, reg.width / 4 + 2);
    Json fields = {{"value", value}};
    for (const catalog::Field& field : reg.fields) {
      const std::uint64_t part = value >> field.lsb & ~std::uint64_t{0} >> (64 - field.width);
      text_ += fmt::format("  {}={}", field.name, part);
      fields[field.name] = part;
    }
    text_ += '\n';
    // Appended, as looking for the key first would take quadratic time.
    json_.get_ref<Json::object_t&>().emplace_back(name, std::move(fields));
  }

  const platform::Platform& platform_;
  NodeIndex node_;
  std::string text_;
  Json json_ = Json::object();
};

// The instances of a block that a place has.
std::vector<unsigned> instances_of(const catalog::Block& block, const formats::Node& node,
                                   std::optional<PortNumber> port) {
  const std::string_view name = block.name;
  if (name != "port") {
    const bool of_nic = name == "contexts" || name == "offload" || name == "pacing";
    const bool of_switch = name == "forwarding" || name == "adaptive" || name == "marking";
    const bool absent = port || block.core_only || (node.is_switch() ? of_nic : of_switch);
    return absent ? std::vector<unsigned>() : std::vector{0U};
  }
  std::vector<unsigned> instances;
  for (unsigned number = node.is_switch() ? 0 : 1; number <= node.port_count(); ++number) {
    if (!port || raw(*port) == number) {
      instances.push_back(number);
    }
  }
  return instances;
}

Answer registers_named(const platform::Platform& platform, formats::Place where,
                       const std::string& name) {
  RegisterListing listing(platform, where.node);
  const auto matches = [&](const std::string& candidate) {
    return fnmatch(name.c_str(), candidate.c_str(), FNM_CASEFOLD) == 0;
  };
  std::vector<std::string_view> known;
  bool found = false;
  for (const catalog::Block& block : platform.core(where.node).register_names().blocks()) {
    for (const unsigned instance :
         instances_of(block, platform.topology()[where.node], where.port)) {
      for (const catalog::Register& reg : block.registers) {
        known.emplace_back(reg.name);
        const bool named = matches(reg.name) || matches(fmt::format("{}.{}", block.name, reg.name));
        if (reg.readable && (named || (reg.count == 1 && (name.empty() || matches(block.name))))) {
          listing.add(block, instance, reg);
          found = true;
        }
      }
    }
  }
  if (!found) {
    throw InputError({"regs"}, "no readable register there is named " + text::quote(name) +
                                   text::suggestion(name, known));
  }
  return listing.answer();
}

}  // namespace

Answer show_status(const Controlled& fabric) {
  const std::vector<PortRef> links = fabric.topology().links();
  std::vector<std::string> inactive;
  for (const PortRef end : links) {
    const std::optional<PortRef> peer = fabric.platform().peer(end);
    if (!peer || fabric.platform().port(end).state() != PortState::kActive ||
        fabric.platform().port(*peer).state() != PortState::kActive) {
      inactive.push_back(fabric.topology().port_name(end));
    }
  }
  const report::Totals totals = fabric.session.totals();
  const Picoseconds now = fabric.session.now();
  const std::size_t active = links.size() - inactive.size();
  const platform::Hosts& hosts = fabric.session.hosts();
  return answer_of(
      fmt::format(
          "Fabric    {}, from {}\nTime      {}{}\nLinks     {} of {} active{}\n"
          "Programs  {}, with {}\nPackets   {} sent, {} delivered, {} dropped\n",
          fabric.name, fabric.platform().scenario().input, report::readable(now),
          fabric.pause_state.paused() ? ", paused" : "", with_commas(active),
          with_commas(links.size()), inactive.empty() ? "" : "; not " + report::listed(inactive),
          fabric.programs.count(), counted(fabric.programs.open_file_count(), "open device"),
          with_commas(totals.sent), with_commas(totals.delivered), with_commas(totals.dropped)),
      {{"name", fabric.name},
       {"time_ns", now.count / sim::kCycle.count},
       {"paused", fabric.pause_state.paused()},
       {"links", links.size()},
       {"active_links", active},
       {"inactive_links", inactive},
       {"programs", fabric.programs.count()},
       {"open_files", fabric.programs.open_file_count()},
       {"mad_agents", hosts.agent_count()},
       {"unfinished_mads", hosts.unfinished_mad_count()},
       {"totals",
        {{"sent", totals.sent},
         {"copied", totals.copied},
         {"delivered", totals.delivered},
         {"dropped", totals.dropped},
         {"in_flight", totals.in_flight},
         {"data_hops", totals.data_hops}}}});
}

Answer show_errors(const Controlled& fabric, std::optional<formats::Place> where) {
  std::string text;
  Json list = Json::array();
  for (std::uint32_t index = 0; index < fabric.topology().nodes.size(); ++index) {
    if (const NodeIndex node{index}; !where || where->node == node) {
      for (const PortRef port : fabric.topology().ports_of(where.value_or(formats::Place{node}))) {
        add_errors(fabric, port, text, list);
      }
    }
  }
  return answer_of(text.empty() ? "No errors.\n" : text, {{"ports", list}});
}

Answer show_registers(const Controlled& fabric, formats::Place where, const std::string& name) {
  return registers_named(fabric.platform(), where, name);
}

std::string list_registers(const platform::Platform& platform, formats::Place where,
                           const std::string& name) {
  return registers_named(platform, where, name).text;
}

}  // namespace verbena::live
