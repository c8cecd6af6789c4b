#include "verbena/cosim/platform/cores.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "verbena/cosim/platform/module_firmware.hpp"
#include "verbena/cosim/report/wording.hpp"
#include "verbena/firmware/nic/nic_firmware.hpp"
#include "verbena/firmware/switch/switch_firmware.hpp"
#include "verbena/rtl_models/cpu/native_image.hpp"
#include "verbena/rtl_models/cpu/register_names.hpp"
#include "verbena/rtl_models/rtl/library.hpp"

namespace verbena::platform {
namespace {

template <class Images, class Load>
const auto& load_once(Images& images, const typename Images::key_type& key, Load load) {
  const auto known = images.find(key);
  return (known != images.end() ? known : images.emplace(key, load()).first)->second;
}

std::string in_nanoseconds(Picoseconds time) {
  return report::with_commas(time.count / sim::kCycle.count) + " ns";
}

std::string describe(const cpu::Access& access, const cpu::RegisterNames& names) {
  const std::string name = names.name(access.address);
  if (!access.answered) {
    return fmt::format("{} {} (no answer)", access.write ? "wrote" : "read", name);
  }
  if (access.bytes != sizeof(access.word)) {
    return fmt::format("{} {} bytes of {}", access.write ? "wrote" : "read", access.bytes, name);
  }
  return access.write ? fmt::format("wrote {:#x} to {}", access.word, name)
                      : fmt::format("read {:#x} from {}", access.word, name);
}

std::string describe(const cpu::Ending& ending, const cpu::RegisterNames& names) {
  std::string text =
      fmt::format("at {} in {}: {}.", in_nanoseconds(ending.time), ending.location, ending.cause);
  const char* separator = " Its last register accesses: ";
  for (const cpu::Access& access : ending.accesses) {
    text += std::exchange(separator, "; ") + describe(access, names);
  }
  return text + (ending.accesses.empty() ? " It had touched no register." : ".");
}

cpu::WatchdogAction action_of(formats::WatchdogSetting setting) {
  switch (setting) {
    case formats::WatchdogSetting::kReset:
      return cpu::WatchdogAction::kReset;
    case formats::WatchdogSetting::kOff:
      return cpu::WatchdogAction::kOff;
    case formats::WatchdogSetting::kCrash:
      break;
  }
  return cpu::WatchdogAction::kCrash;
}

std::filesystem::path our_image(NodeType chip, const std::string& extension) {
  static const auto folder = rtl::installed_rtl_folder().parent_path() / "firmware";
  return folder / ((chip == NodeType::kSwitch ? "switch" : "nic") + extension);
}

}  // namespace

std::filesystem::path firmware_source_root() {
  return (rtl::installed_rtl_folder() / "../../../share").lexically_normal();
}

NodeType Cores::chip_of(formats::NodeIndex node) const {
  return scenario_.topology[node].is_switch() ? NodeType::kSwitch : NodeType::kAdapter;
}

std::filesystem::path Cores::image_file(formats::NodeIndex node) const {
  const bool is_switch = scenario_.topology[node].is_switch();
  const formats::FirmwareGroup& group = scenario_.firmware.of(node);
  if (const auto& image = group.image(is_switch)) {
    return image->file;
  }
  if (group.cpu == formats::CpuKind::kNative) {
    return {};
  }
  return our_image(chip_of(node), ".elf");
}

bool Cores::runs_users_code(formats::NodeIndex node) const {
  return agents_.contains(node) || (scenario_.firmware.of(node).cpu == formats::CpuKind::kNative &&
                                    (covered_.contains(node) || !image_file(node).empty()));
}

void Cores::set_agent(formats::NodeIndex node, ModuleAgent& agent) {
  if (!image_file(node).empty()) {
    throw InputError({scenario_.input},
                     fmt::format("{} has your module's agent, so it can have neither a RISC-V core "
                                 "nor a firmware image",
                                 scenario_.topology[node].name));
  }
  agents_[node] = &agent;
}

std::shared_ptr<hal::Firmware> Cores::our_firmware(formats::NodeIndex node, hal::Hal& hal) const {
  const bool is_switch = scenario_.topology[node].is_switch();
  if (const auto agent = agents_.find(node); agent != agents_.end()) {
    return firmware_with_agent(hal, is_switch, *agent->second);
  }
  if (is_switch) {
    return std::make_shared<firmware::SwitchFirmware>(hal);
  }
  return std::make_shared<firmware::NicFirmware>(hal);
}

const cpu::NativeCpu::Image& Cores::native_image(const std::filesystem::path& file, NodeType chip) {
  return load_once(native_images_, {file, chip, 0},
                   [&] { return cpu::load_native_image(file, chip); });
}

std::unique_ptr<cpu::Cpu> Cores::load(formats::NodeIndex node, const std::string& name,
                                      sim::Calendar& calendar) {
  const formats::FirmwareGroup& group = scenario_.firmware.of(node);
  const std::filesystem::path file = image_file(node);
  const NodeType chip = chip_of(node);
  if (group.cpu == formats::CpuKind::kRiscv) {
    const std::uint32_t ram = group.core.ram_bytes;
    const auto& image = load_once(riscv_images_, {file, chip, ram},
                                  [&] { return cpu::load_riscv_image(file, chip, ram); });
    return cpu::make_riscv_cpu(name.c_str(), calendar, image,
                               {std::llround(1e12 / group.core.clock_hertz)});
  }
  const cpu::NativeCpu::Image ours{[this, node](hal::Hal& hal) { return our_firmware(node, hal); }};
  return std::make_unique<cpu::NativeCpu>(name.c_str(), calendar,
                                          file.empty() ? ours : native_image(file, chip));
}

std::unique_ptr<cpu::Cpu> Cores::make(formats::NodeIndex node, const std::string& name,
                                      sim::Calendar& calendar) {
  try {
    std::unique_ptr<cpu::Cpu> core = load(node, name, calendar);
    core->set_watchdog_action(action_of(scenario_.firmware.of(node).core.watchdog));
    core->set_ending_handler(
        [this, node, &calendar, &names = core->register_names()](const cpu::Ending& ending) {
          ended(node, ending, names, calendar);
        });
    return core;
  } catch (const std::invalid_argument& error) {
    const auto& image = scenario_.firmware.of(node).image(scenario_.topology[node].is_switch());
    throw InputError(image ? image->origin : Origin{scenario_.input}, error.what());
  }
}

// The simulator's own copy of our firmware is not instrumented, so an image takes its place.
void Cores::start_coverage(formats::NodeIndex node, cpu::Cpu& core) {
  const Origin origin{"--coverage " + scenario_.topology[node].name};
  if (agents_.contains(node)) {
    throw InputError(origin, "that node has your module's agent, and no firmware image");
  }
  covered_.insert(node);
  std::filesystem::path file = image_file(node);
  try {
    if (file.empty()) {
      file = our_image(chip_of(node), ".so");
      dynamic_cast<cpu::NativeCpu&>(core).replace_image(native_image(file, chip_of(node)));
    }
    core.start_coverage();
  } catch (const std::invalid_argument& error) {
    throw InputError(origin, fmt::format("{}: {}", file.string(), error.what()));
  }
}

void Cores::ended(formats::NodeIndex node, const cpu::Ending& ending,
                  const cpu::RegisterNames& names, sim::Calendar& calendar) {
  using Kind = cpu::Ending::Kind;
  const std::lock_guard lock(mutex_);
  if (ending.kind == Kind::kResetRequest) {
    return calendar.at<&Cores::reset_on_request>(ending.time, this, node);
  }
  if (ending.kind == Kind::kWatchdogReset) {
    if (WatchdogResets& resets = watchdog_resets_[node]; resets.count++ == 0) {
      resets.first = describe(ending, names);
    }
    return calendar.at<&Cores::reset_by_watchdog>(ending.time, this, node);
  }
  calendar.stop_soon();
  if (failed_at_ <= std::pair(calendar.now(), node)) {
    return;
  }
  failed_at_ = {calendar.now(), node};
  const std::string& name = scenario_.topology[node].name;
  if (ending.kind == Kind::kExit) {
    failure_ = {.kind = "firmware-exit",
                .text = fmt::format("The firmware of {} exited with code {} at {}.", name,
                                    ending.exit_code, in_nanoseconds(ending.time)),
                .fails_run = ending.exit_code != 0};
  } else {
    failure_ = {.kind = "firmware-crash",
                .text = fmt::format("The firmware of {} stopped {}", name, describe(ending, names)),
                .fails_run = true};
  }
}

std::vector<report::Finding> Cores::watchdog_findings() const {
  std::vector<report::Finding> findings;
  findings.reserve(watchdog_resets_.size());
  for (const auto& [node, resets] : watchdog_resets_) {
    findings.push_back(
        {.kind = "watchdog-reset",
         .text = fmt::format("The watchdog reset {} {}, first {}", scenario_.topology[node].name,
                             report::counted(resets.count, "time"), resets.first)});
  }
  return findings;
}

}  // namespace verbena::platform
