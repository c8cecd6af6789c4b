#include "verbena/host/driver/sysfs.hpp"

#include <fmt/core.h>
#include <rdma/ib_user_mad.h>

#include <algorithm>

#include "verbena/firmware/wire/smp_attributes.hpp"

namespace verbena::driver {
namespace {

using namespace wire;
using Files = std::map<std::string, std::string>;

constexpr const char* kDeviceName = "verbena0";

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

// libibverbs gives a device with this alias to its rxe provider, whose rings the NIC reads.
void add_verbs(Files& files, const std::string& folder) {
  files[folder + "device/modalias"] = "rdma_device:Nrxe0";
  // The preload shows this in the place of the other, to a program that is to see iWARP.
  files["iwarp/" + folder + "node_type"] = "4: RNIC";
  files["sys/class/infiniband_verbs/abi_version"] = "6";
  files["sys/class/infiniband_verbs/uverbs0/ibdev"] = kDeviceName;
  files["sys/class/infiniband_verbs/uverbs0/abi_version"] = "2";
  files["sys/class/infiniband_verbs/uverbs0/dev"] = "231:192";
  files["sys/class/misc/rdma_cm/abi_version"] = "4";
  files["dev/infiniband/uverbs0"];
  files["dev/infiniband/rdma_cm"];
  files["dev/infiniband/offload0"];
  // With the default, an rsocket's connect can stall for five seconds.
  files["etc/rdma/rsocket/wake_up_interval"] = "20";
}

}  // namespace

Files sysfs_files(const DeviceState& device) {
  const std::string folder = fmt::format("sys/class/infiniband/{}/", kDeviceName);
  Files files;
  if (device.ports().empty()) {
    return files;
  }
  add_node(files, folder, device);
  if (!device.ports().contains(kManagementPort)) {
    add_verbs(files, folder);
  }
  files["sys/class/infiniband_mad/abi_version"] = std::to_string(IB_USER_MAD_ABI_VERSION);
  for (unsigned index = 0; const auto& [number, port] : device.ports()) {
    add_port(files, fmt::format("{}ports/{}/", folder, raw(number)), port);
    for (const std::string& name : {fmt::format("umad{}", index), fmt::format("issm{}", index)}) {
      files["sys/class/infiniband_mad/" + name + "/ibdev"] = kDeviceName;
      files["sys/class/infiniband_mad/" + name + "/port"] = std::to_string(raw(number));
      files["dev/infiniband/" + name];
    }
    ++index;
  }
  for (auto& [path, content] : files) {
    content += '\n';
  }
  return files;
}

}  // namespace verbena::driver
