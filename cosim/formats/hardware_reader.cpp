#include "verbena/cosim/formats/hardware_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "verbena/cosim/formats/bus_reader.hpp"
#include "verbena/cosim/formats/profile_texts.hpp"
#include "verbena/cosim/formats/settings_toml.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

// LRH, GRH, BTH, DETH and both CRCs. With the smallest MTU that is also more than a MAD's packet.
constexpr std::uint32_t kLargestOverheadBytes = 74;

Blocks buffer_of(const Setting& setting) {
  return blocks_for(setting.bytes("0", "64MiB"));
}

Blocks vl_buffer_of(const Setting& setting, Mtu mtu) {
  const std::uint32_t packet = bytes_of(mtu) + kLargestOverheadBytes;
  const Blocks buffer = buffer_of(setting);
  if (buffer < blocks_for(packet)) {
    setting.reject(fmt::format("at least {}B to hold a packet of the MTU", packet));
  }
  return buffer;
}

bool means_no_limit(const Setting& setting) {
  return text::lower_case(setting.text) == "none";
}

std::optional<BitRate> engine_rate_of(const Setting& setting) {
  return means_no_limit(setting) ? std::nullopt
                                 : std::optional(setting.bit_rate("1Gb/s", "100Tb/s"));
}

Picoseconds message_interval_of(const Setting& setting) {
  constexpr double kPicosecondsInSecond = 1e12;
  return {means_no_limit(setting)
              ? 0
              : std::llround(kPicosecondsInSecond / setting.per_second("1k/s", "10G/s"))};
}

Hardware read_profile(const TextFile& file, std::string name, Mtu mtu) {
  const Setting root = parse_settings(file);
  TableReader tables(&root);
  TableReader fabric(tables.find("fabric"));
  TableReader switches(tables.find("switch"));
  TableReader nic(tables.find("nic"));
  TableReader host(tables.find("host"));
  tables.finish();
  Hardware hardware{.name = std::move(name)};
  read_link_keys(fabric, hardware);
  read_switch_keys(switches, mtu, hardware);
  read_nic_keys(nic, mtu, hardware);
  read_host_keys(host, hardware);
  for (const TableReader* keys : {&fabric, &switches, &nic, &host}) {
    keys->finish();
  }
  return hardware;
}

Hardware read_profile(const ProfileText& profile, Mtu mtu) {
  const std::string name(profile.name);
  return read_profile(TextFile(name + ".toml", std::string(profile.text)), name, mtu);
}

// A node without a cable goes by what its ports can do.
LaneSpeed best_speed(const Topology& topology, NodeIndex node) {
  std::optional<LaneSpeed> cabled;
  LaneSpeed possible = LaneSpeed::kSdr;
  for (unsigned number = 1; number <= topology[node].port_count(); ++number) {
    const PortRef port{node, static_cast<PortNumber>(number)};
    possible = std::max(possible, topology[port].rate.speed);
    if (topology[port].peer) {
      cabled = std::max(cabled.value_or(LaneSpeed::kSdr), topology.link_rate(port).speed);
    }
  }
  return cabled.value_or(possible);
}

void choose_by_links(Scenario& scenario) {
  scenario.hardware.clear();
  std::map<const ProfileText*, std::uint8_t> places;
  for (std::uint32_t node = 0; node < scenario.topology.nodes.size(); ++node) {
    const LaneSpeed speed = best_speed(scenario.topology, NodeIndex{node});
    const ProfileText* profile = &kProfileTexts.front();
    for (const ProfileText& each : kProfileTexts) {
      profile = each.speed <= speed ? &each : profile;
    }
    const auto [place, is_new] =
        places.try_emplace(profile, static_cast<std::uint8_t>(scenario.hardware.size()));
    if (is_new) {
      scenario.hardware.push_back(read_profile(*profile, scenario.fabric.mtu));
    }
    scenario.node_hardware[node] = place->second;
  }
}

}  // namespace

void choose_hardware(const Setting* choice, Scenario& scenario) {
  const Mtu mtu = scenario.fabric.mtu;
  scenario.node_hardware.assign(scenario.topology.nodes.size(), 0);
  if (choice != nullptr && text::lower_case(choice->text).ends_with(".toml")) {
    scenario.hardware = {read_profile(TextFile::read(choice->path(), choice->origin),
                                      choice->path().filename(), mtu)};
    return;
  }
  std::vector<std::string_view> names{"auto", "ideal"};
  for (const ProfileText& profile : kProfileTexts) {
    names.push_back(profile.name);
  }
  const std::size_t index = choice != nullptr ? choice->one_of(names) : 0;
  if (index == 0) {
    choose_by_links(scenario);
  } else {
    scenario.hardware = {index == 1 ? Hardware{.name = "ideal"}
                                    : read_profile(kProfileTexts[index - 2], mtu)};
  }
}

void read_link_keys(TableReader& fabric, Hardware& hardware) {
  fabric.read("phy_latency", hardware.phy_latency, &Setting::time, "0", "60ns");
  fabric.read("link_overhead", hardware.link_overhead, &Setting::number, 0, 0.5);
}

void read_switch_keys(TableReader& switches, Mtu mtu, Hardware& hardware) {
  SwitchSettings& settings = hardware.switches;
  switches.read("latency", settings.latency, &Setting::time, "0", "1ms");
  switches.read("buffer_per_vl", settings.buffer_per_vl, vl_buffer_of, mtu);
  switches.read("shared_buffer", settings.shared_buffer, buffer_of);
}

void read_nic_keys(TableReader& nic, Mtu mtu, Hardware& hardware) {
  NicSettings& settings = hardware.nics;
  read_bus(nic, settings.bus);
  nic.read("buffer_per_vl", settings.buffer_per_vl, vl_buffer_of, mtu);
  nic.read("latency", settings.latency, &Setting::time, "0", "1ms");
  nic.read("engine_rate", settings.engine_rate, engine_rate_of);
  nic.read("message_rate", settings.message_interval, message_interval_of);
  nic.read("out_of_order", settings.out_of_order, &Setting::boolean);
}

void read_host_keys(TableReader& host, Hardware& hardware) {
  host.read("memory_latency", hardware.nics.bus.memory_latency, &Setting::time, "0", "1ms");
  host.read("post_time", hardware.hosts.post_time, &Setting::time, "0", "1ms");
  host.read("poll_time", hardware.hosts.poll_time, &Setting::time, "0", "1ms");
  host.read("mpi_post_time", hardware.hosts.mpi_post_time, &Setting::time, "0", "1ms");
  host.read("mpi_poll_time", hardware.hosts.mpi_poll_time, &Setting::time, "0", "1ms");
  host.read("mpi_copy_rate", hardware.hosts.mpi_copy_rate, engine_rate_of);
}

void warn_of_slow_buses(Scenario& scenario) {
  const Topology& topology = scenario.topology;
  for (const NodeIndex host : topology.hosts()) {
    const std::optional<PortNumber> port = topology[host].first_cabled_port();
    const Hardware& hardware = scenario.hardware_of(host);
    const std::optional<BitRate> bus = hardware.nics.pcie_rate();
    if (!port || !bus) {
      continue;
    }
    const double link_gbps = topology.link_rate({host, *port}).data_rate().gigabits_per_second;
    const double bus_gbps = bus->gigabits_per_second;
    if (bus_gbps < link_gbps) {
      return warn(
          scenario.warnings, {scenario.input},
          fmt::format("under the {} profile, the PCIe link of {} carries {:.0f} Gb/s of its "
                      "port's {:.0f}; nic.pcie_generation and nic.pcie_lanes change that",
                      hardware.name, topology[host].name, bus_gbps, link_gbps));
    }
  }
}

}  // namespace verbena::formats
