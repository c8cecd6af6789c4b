#include "verbena/cosim/formats/offload_reader.hpp"

#include <arpa/inet.h>
#include <net/if.h>

#include <algorithm>
#include <cctype>

#include "verbena/firmware/wire/ip.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

std::set<NodeIndex> impaired_hosts_of(const Setting& setting, const NodeNames* names) {
  std::set<NodeIndex> hosts;
  for (const Setting& item : setting.items()) {
    const std::vector<NodeIndex> matches = names->hosts(item.string(), item.origin);
    hosts.insert(matches.begin(), matches.end());
  }
  return hosts;
}

NodeIndex tap_host_of(const Setting& setting, const NodeNames* names) {
  const std::vector<NodeIndex> hosts = names->hosts(setting.string(), setting.origin);
  if (hosts.size() != 1) {
    setting.reject("one host");
  }
  return hosts.front();
}

// Linux would take a % for a pattern.
std::string interface_name_of(const Setting& setting) {
  const std::string_view name = text::trim(setting.string());
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
  };
  if (name.empty() || name.size() >= IFNAMSIZ || !std::ranges::all_of(name, is_plain)) {
    setting.reject("an interface's name: up to 15 letters, digits, dots, hyphens and underscores");
  }
  return std::string(name);
}

Ipv4Address tap_address_of(const Setting& setting) {
  in_addr parsed{};
  if (inet_pton(AF_INET, std::string(text::trim(setting.text)).c_str(), &parsed) != 1) {
    setting.reject("an IPv4 address, such as 10.0.0.2");
  }
  const Ipv4Address address{ntohl(parsed.s_addr)};
  if (!wire::ipv4::is_unicast(address) || raw(address) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET) {
    setting.reject("a unicast address outside 127.0.0.0/8");
  }
  return address;
}

TapSettings read_tap(const Setting& table, const NodeNames& names, const Topology& topology) {
  TapSettings tap;
  TableReader keys(&table);
  const Setting* device = keys.read("device", tap.device, interface_name_of);
  const Setting* address = keys.read("address", tap.address, tap_address_of);
  const Setting* host = keys.read("host", tap.host, tap_host_of, &names);
  keys.read("mtu", tap.mtu, &Setting::integer, 576, wire::tcp::kMtuTable.back());
  keys.finish();
  if (device == nullptr || address == nullptr) {
    throw InputError(table.origin,
                     table.key + (device == nullptr ? ".device" : ".address") + " is required");
  }
  if (host == nullptr && topology.hosts().empty()) {
    throw InputError(table.origin, table.key + " needs a host, and the topology has none");
  }
  if (host == nullptr) {
    tap.host = topology.hosts().front();
  }
  tap.origin = device->origin;
  return tap;
}

}  // namespace

void read_offload(const Setting* table, const NodeNames& names, Scenario& scenario) {
  OffloadSettings& offload = scenario.offload;
  TableReader keys(table);
  keys.read("loss", offload.impairments.loss, &Setting::number, 0, 1);
  keys.read("reorder", offload.impairments.reorder, &Setting::number, 0, 1);
  keys.read("duplicate", offload.impairments.duplicate, &Setting::number, 0, 1);
  keys.read("delay", offload.impairments.delay, &Setting::time, "0", "1s");
  keys.read("impaired", offload.impaired, impaired_hosts_of, &names);
  keys.read("receive_buffer", offload.receive_buffer, &Setting::bytes, "16KiB", "8MiB");
  keys.read("markers", offload.markers, &Setting::boolean);
  keys.read("crc", offload.crc, &Setting::boolean);
  const Setting* tap = keys.find("tap");
  keys.finish();
  if (tap != nullptr) {
    offload.tap = read_tap(*tap, names, scenario.topology);
  }
}

}  // namespace verbena::formats
