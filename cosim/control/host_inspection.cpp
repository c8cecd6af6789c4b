// What `verbena ctl` shows of hosts. It is read from their NICs' contexts, under any driver.

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "verbena/cosim/control/controlled.hpp"
#include "verbena/host/text/text.hpp"
#include "verbena/rtl_models/nic/host_bus/host_queues.hpp"

namespace verbena::live {
namespace {

using formats::NodeIndex;
using Rows = nlohmann::ordered_json;

// In the order of their numbers, each with its device's name.
template <class Table, class Describe>
void add_rows(Rows& rows, const std::string& device, const Table& table, Describe describe) {
  std::vector<ContextNumber> numbers;
  numbers.reserve(table.size());
  for (const auto& [number, context] : table) {
    numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  for (const ContextNumber number : numbers) {
    Rows row{{"device", device}, {"number", raw(number)}};
    row.update(describe(number, table.at(number)));
    rows.push_back(std::move(row));
  }
}

std::string rights_text(std::uint8_t access) {
  constexpr std::array kNames{"local-write",   "remote-write", "remote-read",
                              "remote-atomic", "bind",         "zero-based"};
  std::string text;
  for (unsigned bit = 0; bit < kNames.size(); ++bit) {
    if ((access >> bit & 1) != 0) {
      text.append(text.empty() ? "" : ",").append(kNames[bit]);
    }
  }
  return text.empty() ? "none" : text;
}

Rows describe_qp(const chip::WorkQueues& queues, const QpContext& context) {
  constexpr std::array kStates{"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};
  constexpr std::array kTypes{"RC", "UC", "UD"};
  const chip::WorkQueues::Setup& setup = queues.setup();
  const bool has_peer = setup.type < QpType::kUd && context.path.dlid != Lid{};
  return {{"type",
           setup.type == QpType::kIwarp ? "iWARP" : kTypes.at(raw(setup.type) - raw(QpType::kRc))},
          {"state", raw(context.state) < kStates.size() ? kStates[raw(context.state)] : "?"},
          {"pd", raw(setup.domain)},
          {"peer_lid", has_peer ? Rows(raw(context.path.dlid)) : Rows()},
          {"peer_qp", has_peer ? Rows(raw(context.peer)) : Rows()},
          {"sl", raw(context.path.sl)},
          {"sends_in_progress", queues.sends().in_progress()},
          {"send_cq", raw(setup.send_cq->number())},
          {"receive_cq", raw(setup.receive_cq->number())},
          {"srq", queues.shares_receive_queue() ? Rows(raw(setup.receives->srq)) : Rows()}};
}

void add_objects(Rows& objects, const std::string& device, const chip::HostQueues& nic) {
  add_rows(objects["queue_pairs"], device, nic.qps(),
           [&](ContextNumber number, const chip::WorkQueues& queues) {
             return describe_qp(queues, nic.context_of(number));
           });
  add_rows(objects["completion_queues"], device, nic.cqs(),
           [](ContextNumber /*number*/, const auto& cq) {
             return Rows{{"state", cq->has_overrun() ? "overrun"
                                   : cq->is_armed()  ? "armed"
                                                     : "ok"},
                         {"entries", cq->capacity()}};
           });
  add_rows(objects["shared_receive_queues"], device, nic.srqs(),
           [](ContextNumber /*number*/, const auto& srq) {
             return Rows{{"entries", srq->ring.capacity()}, {"limit", srq->limit}};
           });
  add_rows(objects["regions"], device, nic.keys().regions(),
           [](ContextNumber /*number*/, const chip::Region& region) {
             return Rows{{"pd", raw(region.domain)},
                         {"address", region.iova},
                         {"bytes", region.length},
                         {"access", rights_text(region.access)},
                         {"windows", region.windows}};
           });
  add_rows(objects["windows"], device, nic.keys().windows(),
           [](ContextNumber /*number*/, const chip::MemoryWindow& window) {
             return Rows{{"type", raw(window.type)},
                         {"state", window.region == kNoContext ? "free" : "bound"},
                         {"pd", raw(window.domain)},
                         {"key", raw(window.key)},
                         {"region", raw(window.region)},
                         {"address", window.iova},
                         {"bytes", window.length},
                         {"access", rights_text(window.access)}};
           });
}

// Contexts' numbers and addresses are in hex, as programs print them.
std::string cell_text(const std::string& column, const Rows& value) {
  constexpr std::array kInHex{"number", "peer_qp", "send_cq", "receive_cq",
                              "srq",    "key",     "region",  "address"};
  if (value.is_number()) {
    const auto number = value.get<std::uint64_t>();
    return std::ranges::count(kInHex, column) > 0 ? fmt::format("{:#x}", number)
                                                  : std::to_string(number);
  }
  return value.is_null() ? "-" : value.get<std::string>();
}

std::string table_text(const Rows& rows) {
  std::vector<std::string> lines(rows.size() + 1);
  for (const auto& heading : rows.front().items()) {
    std::vector<std::string> cells{heading.key()};
    for (const Rows& row : rows) {
      cells.push_back(cell_text(heading.key(), row[heading.key()]));
    }
    const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    for (std::size_t line = 0; line < lines.size(); ++line) {
      lines[line] += fmt::format("  {:<{}}", cells[line], width);
    }
  }
  std::string text;
  for (const std::string& line : lines) {
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace

Answer show_objects(const Controlled& fabric, const std::string& host) {
  const Machine machine = Machine::find(fabric.topology(), fabric.names, host);
  Rows objects;
  for (const char* kind :
       {"queue_pairs", "completion_queues", "shared_receive_queues", "regions", "windows"}) {
    objects[kind] = Rows::array();
  }
  for (const NodeIndex node : machine.nodes()) {
    const auto* const nic = dynamic_cast<const chip::NicChip*>(&fabric.platform().chip(node));
    if (nic == nullptr) {
      throw InputError(
          {"objects"},
          text::quote(host) + " is a switch or a module of your own, and has no contexts to show");
    }
    if (nic->host_queues_in_use() != nullptr) {
      add_objects(objects, machine.device_name(node), *nic->host_queues_in_use());
    }
  }
  std::string text;
  for (const auto& kind : objects.items()) {
    std::string title = kind.key();
    std::ranges::replace(title, '_', ' ');
    title.front() = static_cast<char>(std::toupper(title.front()));
    text += kind.value().empty() ? "" : title + '\n' + table_text(kind.value());
  }
  return {text.empty() ? "No objects.\n" : text, objects.dump(2)};
}

Answer show_servers(const Controlled& fabric, const std::string& list) {
  const formats::Topology& topology = fabric.topology();
  std::set<NodeIndex> seen;
  Rows hostnames = Rows::array();
  std::uint64_t bytes = 0;
  for (const NodeIndex host :
       list.empty() ? topology.hosts() : fabric.names.hosts(list, {"--hosts"})) {
    const Machine server = Machine::around(topology, host);
    if ((list.empty() && !topology[host].first_cabled_port()) ||
        !seen.insert(server.nodes().front()).second) {
      continue;
    }
    hostnames.push_back(server.hostname());
    for (const NodeIndex adapter : server.nodes()) {
      const auto* const nic = dynamic_cast<const chip::NicChip*>(&fabric.platform().chip(adapter));
      bytes += nic != nullptr ? nic->programs_bytes_sent() : 0;
    }
  }
  return {"", Rows{{"hostnames", hostnames}, {"bytes_sent", bytes}}.dump()};
}

}  // namespace verbena::live
