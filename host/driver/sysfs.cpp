#include "verbena/host/driver/sysfs.hpp"

#include <fmt/core.h>
#include <rdma/ib_user_mad.h>

#include <algorithm>

#include "verbena/firmware/regs/pci_config.hpp"
#include "verbena/firmware/wire/smp_attributes.hpp"
#include "verbena/host/driver/device_numbers.hpp"

namespace verbena::driver {
namespace {

using namespace wire;
using Files = SysfsFiles;

// With Linux's names. It too takes the 64-bit counters where there are any.
constexpr auto kCounterFiles = std::to_array<std::pair<const char*, PortCounter>>(
    {{"symbol_error", PortCounter::kSymbolErrors},
     {"link_error_recovery", PortCounter::kLinkErrorRecoveries},
     {"link_downed", PortCounter::kLinkDowned},
     {"port_rcv_errors", PortCounter::kRcvErrors},
     {"port_rcv_remote_physical_errors", PortCounter::kRcvRemotePhysicalErrors},
     {"port_rcv_switch_relay_errors", PortCounter::kRcvSwitchRelayErrors},
     {"port_xmit_discards", PortCounter::kXmitDiscards},
     {"port_xmit_constraint_errors", PortCounter::kXmitConstraintErrors},
     {"port_rcv_constraint_errors", PortCounter::kRcvConstraintErrors},
     {"local_link_integrity_errors", PortCounter::kLocalLinkIntegrityErrors},
     {"excessive_buffer_overrun_errors", PortCounter::kExcessiveBufferOverruns},
     {"VL15_dropped", PortCounter::kVl15Dropped},
     {"port_xmit_wait", PortCounter::kXmitWait},
     {"port_xmit_data", PortCounter::kExtendedXmitData},
     {"port_rcv_data", PortCounter::kExtendedRcvData},
     {"port_xmit_packets", PortCounter::kExtendedXmitPackets},
     {"port_rcv_packets", PortCounter::kExtendedRcvPackets},
     {"unicast_xmit_packets", PortCounter::kUnicastXmitPackets},
     {"unicast_rcv_packets", PortCounter::kUnicastRcvPackets},
     {"multicast_xmit_packets", PortCounter::kMulticastXmitPackets},
     {"multicast_rcv_packets", PortCounter::kMulticastRcvPackets}});

std::string class_folder(const NamedDevice& device) {
  return "sys/class/infiniband/" + device.name + '/';
}

// A file of /dev/infiniband, and its folder in a class of sysfs. Returns that folder.
std::string add_device_file(Files& files, const std::string& class_name, const std::string& name) {
  const DeviceNumber number = device_number(name);
  std::string folder = fmt::format("sys/class/{}/{}/", class_name, name);
  files[folder + "dev"] = fmt::format("{}:{}", number.major, number.minor);
  files["dev/infiniband/" + name];
  return folder;
}

std::string in_groups(std::uint64_t value) {
  return fmt::format("{:04x}:{:04x}:{:04x}:{:04x}", value >> 48, value >> 32 & 0xFFFF,
                     value >> 16 & 0xFFFF, value & 0xFFFF);
}

std::string numbered(unsigned number, std::initializer_list<const char*> names) {
  return fmt::format("{}: {}", number, number < names.size() ? names.begin()[number] : "<unknown>");
}

std::string rate_text(const DeviceState::Port& port) {
  constexpr std::array<double, kLaneSpeeds.size()> kNominal{2.5, 5, 10, 10, 14, 25, 50, 100, 200};
  const auto* width =
      std::ranges::find(kLinkWidths, port_info::kLinkWidthActive.get(port.info), width_bit);
  const unsigned lanes = width == kLinkWidths.end() ? 1 : raw(*width);
  const unsigned speed = raw(port.active_speed());
  return fmt::format("{:g} Gb/sec ({}X {})", kNominal[speed] * lanes, lanes,
                     kLaneSpeeds[speed].name);
}

void add_port(Files& files, const std::string& folder, const DeviceState::Port& port) {
  using namespace port_info;
  files[folder + "lid"] = fmt::format("{:#x}", raw(kLid.get(port.info)));
  files[folder + "lid_mask_count"] = std::to_string(kLmc.get(port.info));
  files[folder + "sm_lid"] = fmt::format("{:#x}", raw(kSmLid.get(port.info)));
  files[folder + "sm_sl"] = std::to_string(raw(kSmSl.get(port.info)));
  files[folder + "cap_mask"] = fmt::format("{:#010x}", kCapabilityMask.get(port.info));
  files[folder + "rate"] = rate_text(port);
  files[folder + "link_layer"] = "InfiniBand";
  files[folder + "state"] =
      numbered(raw(kState.get(port.info)), {"NOP", "DOWN", "INIT", "ARMED", "ACTIVE"});
  files[folder + "phys_state"] = numbered(
      raw(kPhysicalState.get(port.info)),
      {"<unknown>", "Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp"});
  for (unsigned i = 0; i < guid_info::kBlockEntries; ++i) {
    const Guid guid = guid_info::kGuids[i].get(port.guids);
    files[fmt::format("{}gids/{}", folder, i)] =
        in_groups(guid == Guid{} ? 0 : kGidPrefix.get(port.info)) + ':' + in_groups(raw(guid));
  }
  for (std::size_t i = 0; i < port.pkeys.size(); ++i) {
    files[fmt::format("{}pkeys/{}", folder, i)] = fmt::format("{:#06x}", raw(port.pkeys[i]));
  }
}

void add_node(Files& files, const std::string& folder, const DeviceState& device) {
  using namespace node_info;
  const DeviceState::Attribute& info = device.ports().begin()->second.node_info;
  const DeviceState::Attribute& description = device.description();
  files[folder + "node_type"] =
      numbered(raw(kNodeType.get(info)), {"<unknown>", "CA", "switch", "router"});
  files[folder + "node_guid"] = in_groups(raw(kNodeGuid.get(info)));
  files[folder + "sys_image_guid"] = in_groups(raw(kSystemGuid.get(info)));
  files[folder + "node_desc"].assign(description.begin(), std::ranges::find(description, 0));
  files[folder + "hca_type"] = fmt::format("MT{}", kDeviceId.get(info));
  files[folder + "hw_rev"] = fmt::format("{:x}", kRevision.get(info));
  files[folder + "fw_ver"] = "1.0.0";
  files[folder + "board_id"] = "verbena";
}

void add_verbs(Files& files, const NamedDevice& device, std::size_t index) {
  const std::string folder = class_folder(device);
  // libibverbs gives a device with this alias to its rxe provider, whose rings the NIC reads.
  files[folder + "device/modalias"] = "rdma_device:Nrxe0";
  files[folder + "device/vendor"] = fmt::format("{:#06x}", regs::pci_config::Id{}.vendor);
  files[folder + "device/device"] = fmt::format("{:#06x}", regs::pci_config::Id{}.device);
  files[folder + "device/class"] = fmt::format("{:#08x}", regs::pci_config::ClassCode{}.code);
  files[folder + "device/numa_node"] = "-1";
  // The preload shows this in the place of the other, to a program that is to see iWARP.
  files["iwarp/" + folder + "node_type"] = "4: RNIC";
  const std::string uverbs =
      add_device_file(files, "infiniband_verbs", fmt::format("uverbs{}", index));
  files[uverbs + "ibdev"] = device.name;
  files[uverbs + "abi_version"] = "2";
  files["sys/class/infiniband_verbs/abi_version"] = "6";
  files[add_device_file(files, "misc", "rdma_cm") + "abi_version"] = "4";
  files["dev/infiniband/offload0"];
  // With the default, an rsocket's connect can stall for five seconds.
  files["etc/rdma/rsocket/wake_up_interval"] = "20";
}

}  // namespace

Files sysfs_files(std::span<const NamedDevice> devices) {
  Files files;
  unsigned umad = 0;
  for (const NamedDevice& device : devices) {
    const DeviceState& state = device.driver->state;
    if (state.ports().empty()) {
      continue;
    }
    add_node(files, class_folder(device), state);
    if (!state.ports().contains(kManagementPort)) {
      add_verbs(files, device, &device - devices.data());
    }
    files["sys/class/infiniband_mad/abi_version"] = std::to_string(IB_USER_MAD_ABI_VERSION);
    for (const auto& [number, port] : state.ports()) {
      add_port(files, fmt::format("{}ports/{}/", class_folder(device), raw(number)), port);
      for (const char* kind : {"umad", "issm"}) {
        const std::string folder =
            add_device_file(files, "infiniband_mad", kind + std::to_string(umad));
        files[folder + "ibdev"] = device.name;
        files[folder + "port"] = std::to_string(raw(number));
      }
      ++umad;
    }
  }
  for (auto& [path, content] : files) {
    content += '\n';
  }
  return files;
}

Files counter_files(std::span<const NamedDevice> devices) {
  Files files;
  for (const NamedDevice& device : devices) {
    for (const auto& [port, state] : device.driver->state.ports()) {
      for (const auto& [name, counter] : kCounterFiles) {
        files[fmt::format("{}ports/{}/counters/{}", class_folder(device), raw(port), name)] =
            fmt::format("{}\n", device.driver->counters.value(port, counter));
      }
    }
  }
  return files;
}

}  // namespace verbena::driver
