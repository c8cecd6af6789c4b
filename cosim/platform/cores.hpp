#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/report/results.hpp"
#include "verbena/rtl_models/cpu/native_cpu.hpp"
#include "verbena/rtl_models/cpu/riscv/riscv_cpu.hpp"

namespace verbena::platform {

class ModuleAgent;

// Gives each chip the core and the firmware that a scenario asks for, and stops the run if that
// crashes.
class Cores {
 public:
  Cores(const formats::Scenario& scenario, sim::Calendar& calendar)
      : scenario_(scenario), calendar_(calendar) {}

  // Throws InputError if the node's image does not suit it.
  std::unique_ptr<cpu::Cpu> make(formats::NodeIndex node, const std::string& name);
  // Before the node boots. Throws InputError unless it runs our own native firmware.
  void set_agent(formats::NodeIndex node, ModuleAgent& agent);
  // Empty for our own native firmware.
  std::filesystem::path image_file(formats::NodeIndex node) const;
  // The first.
  const std::optional<report::Finding>& failure() const { return failure_; }

 private:
  using ImageKey = std::pair<std::filesystem::path, NodeType>;

  std::unique_ptr<cpu::Cpu> load(formats::NodeIndex node, const std::string& name);
  std::shared_ptr<hal::Firmware> our_firmware(formats::NodeIndex node, hal::Hal& hal) const;
  void crashed(formats::NodeIndex node, const cpu::Crash& crash);

  const formats::Scenario& scenario_;
  sim::Calendar& calendar_;
  std::map<ImageKey, cpu::NativeCpu::Image> native_images_;
  std::map<ImageKey, std::shared_ptr<const cpu::RiscvImage>> riscv_images_;
  std::map<formats::NodeIndex, ModuleAgent*> agents_;
  std::optional<report::Finding> failure_;
};

}  // namespace verbena::platform
