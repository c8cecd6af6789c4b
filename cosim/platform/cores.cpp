#include "verbena/cosim/platform/cores.hpp"

#include <fmt/core.h>

#include <utility>

#include "verbena/cosim/platform/module_firmware.hpp"
#include "verbena/cosim/platform/register_names.hpp"
#include "verbena/cosim/report/wording.hpp"
#include "verbena/firmware/nic/nic_firmware.hpp"
#include "verbena/firmware/switch/switch_firmware.hpp"
#include "verbena/rtl_models/cpu/native_image.hpp"
#include "verbena/rtl_models/rtl/library.hpp"

namespace verbena::platform {
namespace {

template <class Images, class Load>
const auto& load_once(Images& images, const typename Images::key_type& key, Load load) {
  const auto known = images.find(key);
  return (known != images.end() ? known : images.emplace(key, load(key.first, key.second)).first)
      ->second;
}

std::string in_nanoseconds(Picoseconds time) {
  return report::with_commas(time.count / sim::kCycle.count) + " ns";
}

std::string describe(const cpu::Access& access) {
  const std::string name = register_name(access.address);
  if (!access.answered) {
    return fmt::format("{} {} (no answer)", access.write ? "wrote" : "read", name);
  }
  if (access.bytes != sizeof(access.word)) {
    return fmt::format("{} {} bytes of {}", access.write ? "wrote" : "read", access.bytes, name);
  }
  return access.write ? fmt::format("wrote {:#x} to {}", access.word, name)
                      : fmt::format("read {:#x} from {}", access.word, name);
}

}  // namespace

std::filesystem::path Cores::image_file(formats::NodeIndex node) const {
  const bool is_switch = scenario_.topology[node].is_switch();
  const formats::FirmwareGroup& group = scenario_.firmware.of(node);
  if (const auto& image = group.image(is_switch)) {
    return image->file;
  }
  if (group.cpu == formats::CpuKind::kNative) {
    return {};
  }
  static const auto ours = rtl::installed_rtl_folder().parent_path() / "firmware";
  return ours / (is_switch ? "switch.elf" : "nic.elf");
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

std::unique_ptr<cpu::Cpu> Cores::load(formats::NodeIndex node, const std::string& name) {
  const bool is_switch = scenario_.topology[node].is_switch();
  const ImageKey key{image_file(node), is_switch ? NodeType::kSwitch : NodeType::kAdapter};
  if (scenario_.firmware.of(node).cpu == formats::CpuKind::kRiscv) {
    return cpu::make_riscv_cpu(name.c_str(), calendar_,
                               load_once(riscv_images_, key, cpu::load_riscv_image));
  }
  const cpu::NativeCpu::Image ours{[this, node](hal::Hal& hal) { return our_firmware(node, hal); }};
  return std::make_unique<cpu::NativeCpu>(
      name.c_str(), calendar_,
      key.first.empty() ? ours : load_once(native_images_, key, cpu::load_native_image));
}

std::unique_ptr<cpu::Cpu> Cores::make(formats::NodeIndex node, const std::string& name) {
  try {
    std::unique_ptr<cpu::Cpu> core = load(node, name);
    core->set_crash_handler([this, node](const cpu::Crash& crash) { crashed(node, crash); });
    return core;
  } catch (const std::invalid_argument& error) {
    const auto& image = scenario_.firmware.of(node).image(scenario_.topology[node].is_switch());
    throw InputError(image ? image->origin : Origin{scenario_.input}, error.what());
  }
}

void Cores::crashed(formats::NodeIndex node, const cpu::Crash& crash) {
  calendar_.stop();
  if (failure_) {
    return;
  }
  std::string text =
      fmt::format("The firmware of {} stopped at {} in {}: {}.", scenario_.topology[node].name,
                  in_nanoseconds(crash.time), crash.location, crash.cause);
  const char* separator = " Its last register accesses: ";
  for (const cpu::Access& access : crash.accesses) {
    text += std::exchange(separator, "; ") + describe(access);
  }
  text += crash.accesses.empty() ? " It had touched no register." : ".";
  failure_ = {.kind = "firmware-crash", .text = text, .fails_run = true};
}

}  // namespace verbena::platform
