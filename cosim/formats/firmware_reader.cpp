#include "verbena/cosim/formats/firmware_reader.hpp"

#include <algorithm>

#include "verbena/cosim/formats/rtl_reader.hpp"
#include "verbena/host/text/text.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::formats {
namespace {

CpuKind cpu_of(const Setting& setting) {
  return setting.choice<CpuKind>({{"native", CpuKind::kNative}, {"riscv", CpuKind::kRiscv}});
}

WatchdogSetting watchdog_of(const Setting& setting) {
  using enum WatchdogSetting;
  return setting.choice<WatchdogSetting>({{"crash", kCrash}, {"reset", kReset}, {"off", kOff}});
}

std::optional<UserFile> image_of(const Setting& setting) {
  return UserFile{setting.path(), setting.origin};
}

bool is_elf(const std::optional<UserFile>& image) {
  return image && text::lower_case(image->file).ends_with(".elf");
}

FirmwareGroup read_group(TableReader& keys, const NodeNames& names, Scenario& scenario) {
  FirmwareGroup group{.core = scenario.firmware.others.core};
  const Setting* cpu = keys.read("cpu", group.cpu, cpu_of);
  const Setting* nodes = keys.read("nodes", group.nodes, nodes_of, &names);
  keys.read("switch", group.switch_image, image_of);
  keys.read("nic", group.nic_image, image_of);
  keys.read("ram", group.core.ram_bytes, &Setting::bytes, "16KiB", "256MiB");
  keys.read("clock", group.core.clock_hertz, &Setting::hertz, "1MHz", "5GHz");
  keys.read("watchdog", group.core.watchdog, watchdog_of);
  keys.finish();
  if (cpu == nullptr && (is_elf(group.switch_image) || is_elf(group.nic_image))) {
    group.cpu = CpuKind::kRiscv;
  } else if (cpu == nullptr && nodes != nullptr && !group.switch_image && !group.nic_image) {
    warn(scenario.warnings, nodes->origin, nodes->key + " has no effect without a cpu or an image");
  }
  return group;
}

}  // namespace

const FirmwareGroup& FirmwareSettings::of(NodeIndex node) const {
  const auto last = std::find_if(groups.rbegin(), groups.rend(), [&](const FirmwareGroup& group) {
    return group.nodes.empty() || group.nodes.contains(node);
  });
  return last != groups.rend() ? *last : others;
}

bool FirmwareSettings::has_riscv_cores() const {
  return std::ranges::any_of(
      groups, [](const FirmwareGroup& group) { return group.cpu == CpuKind::kRiscv; });
}

void read_firmware(const Setting* table, const NodeNames& names, Scenario& scenario) {
  TableReader keys(table);
  const Setting* groups = keys.find("group");
  scenario.firmware.groups = {read_group(keys, names, scenario)};
  scenario.firmware.others.core = scenario.firmware.groups.front().core;
  for (const Setting& group : named_tables(groups)) {
    TableReader group_keys(&group);
    scenario.firmware.groups.push_back(read_group(group_keys, names, scenario));
    if (scenario.firmware.groups.back().nodes.empty()) {
      throw InputError(group.origin, group.key + ".nodes is required");
    }
  }
  for (const Setting* setting : {keys.find("ram"), keys.find("clock")}) {
    if (setting != nullptr && !scenario.firmware.has_riscv_cores()) {
      warn(scenario.warnings, setting->origin, setting->key + " has no effect on native firmware");
    }
  }
}

}  // namespace verbena::formats
