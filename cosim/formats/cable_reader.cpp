#include "verbena/cosim/formats/cable_reader.hpp"

#include <algorithm>
#include <cmath>

namespace verbena::formats {
namespace {

// `where` is NODE:PORT, or the nodes whose cables are meant.
std::vector<PortRef> cabled_ports(const Setting& where, const NodeNames& names,
                                  const Topology& topology) {
  const std::string& text = where.string();
  const std::size_t colon = text.rfind(':');
  std::vector<PortRef> ports;
  if (colon != std::string::npos && !names.find_one(text) &&
      names.find_one(text.substr(0, colon))) {
    ports = {names.port(text, where.origin)};
  } else {
    for (const NodeIndex node : names.nodes(text, where.origin)) {
      std::ranges::copy(topology.ports_of({node}), std::back_inserter(ports));
    }
  }
  std::erase_if(ports, [&](PortRef port) { return !topology[port].peer; });
  if (ports.empty()) {
    where.reject("a port or a node that has a cable");
  }
  return ports;
}

}  // namespace

std::optional<Picoseconds> read_delay(TableReader& keys, std::string_view length_key) {
  const Setting* delay = keys.find("wire_delay");
  const Setting* length = keys.find(length_key);
  if (delay != nullptr && length != nullptr) {
    // A key on the command line overrides the file's other way of saying it.
    if ((delay->origin.line == 0) == (length->origin.line == 0)) {
      length->fail("says the same as " + delay->key + "; give one of them");
    }
    (delay->origin.line == 0 ? length : delay) = nullptr;
  }
  if (length != nullptr) {
    return Picoseconds{
        std::llround(length->metres("0", "200km") * kDelayOfAMetre.in_nanoseconds() * 1e3)};
  }
  return delay != nullptr ? std::optional(delay->time("0", "1ms")) : std::nullopt;
}

void read_cables(const Setting* tables, const NodeNames& names, Scenario& scenario) {
  for (const Setting& table : named_tables(tables)) {
    TableReader keys(&table);
    const Setting* where = keys.find("where");
    const std::optional<Picoseconds> delay = read_delay(keys, "length");
    keys.finish();
    if (where == nullptr || !delay) {
      table.fail("needs `where`, and `length` or `wire_delay`");
    }
    for (const Setting& item : where->items()) {
      for (const PortRef port : cabled_ports(item, names, scenario.topology)) {
        scenario.fabric.cable_delays[port] = *delay;
        scenario.fabric.cable_delays[*scenario.topology[port].peer] = *delay;
      }
    }
  }
}

}  // namespace verbena::formats
