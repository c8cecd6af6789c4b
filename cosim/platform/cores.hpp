#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/report/results.hpp"
#include "verbena/rtl_models/cpu/native_cpu.hpp"
#include "verbena/rtl_models/cpu/riscv/riscv_cpu.hpp"

namespace verbena::platform {

class ModuleAgent;

// Gives each chip the core and the firmware that a scenario asks for, and acts when that firmware
// crashes, exits or is to be reset.
class Cores {
 public:
  using ResetChip = std::function<void(formats::NodeIndex node, bool by_watchdog)>;

  Cores(const formats::Scenario& scenario, ResetChip reset_chip)
      : scenario_(scenario), reset_chip_(std::move(reset_chip)) {}

  // Throws InputError if the node's image does not suit it.
  std::unique_ptr<cpu::Cpu> make(formats::NodeIndex node, const std::string& name,
                                 sim::Calendar& calendar);
  // Before the node boots. Throws InputError unless it runs our own native firmware.
  void set_agent(formats::NodeIndex node, ModuleAgent& agent);
  // Empty for our own native firmware.
  std::filesystem::path image_file(formats::NodeIndex node) const;
  // Before the node boots. Throws InputError if its image does not allow it.
  void start_coverage(formats::NodeIndex node, cpu::Cpu& core);
  // An agent, or a shared object, whose static variables all its chips take turns to use.
  bool runs_users_code(formats::NodeIndex node) const;
  // The first crash or exit.
  const std::optional<report::Finding>& failure() const { return failure_; }
  // One for each chip that its watchdog has reset.
  std::vector<report::Finding> watchdog_findings() const;

 private:
  // The file, its chip, and the bytes of RAM.
  using ImageKey = std::tuple<std::filesystem::path, NodeType, std::uint32_t>;

  struct WatchdogResets {
    std::uint64_t count = 0;
    std::string first;  // when, where and why
  };

  NodeType chip_of(formats::NodeIndex node) const;
  std::unique_ptr<cpu::Cpu> load(formats::NodeIndex node, const std::string& name,
                                 sim::Calendar& calendar);
  std::shared_ptr<hal::Firmware> our_firmware(formats::NodeIndex node, hal::Hal& hal) const;
  const cpu::NativeCpu::Image& native_image(const std::filesystem::path& file, NodeType chip);
  void ended(formats::NodeIndex node, const cpu::Ending& ending, const cpu::RegisterNames& names,
             sim::Calendar& calendar);
  void reset_by_watchdog(formats::NodeIndex node) { reset_chip_(node, true); }
  void reset_on_request(formats::NodeIndex node) { reset_chip_(node, false); }

  const formats::Scenario& scenario_;
  ResetChip reset_chip_;
  std::map<ImageKey, cpu::NativeCpu::Image> native_images_;
  std::map<ImageKey, std::shared_ptr<const cpu::RiscvImage>> riscv_images_;
  std::map<formats::NodeIndex, ModuleAgent*> agents_;
  std::set<formats::NodeIndex> covered_;
  std::mutex mutex_;  // firmware ends on any thread, and then sets the members below
  std::map<formats::NodeIndex, WatchdogResets> watchdog_resets_;
  std::optional<report::Finding> failure_;
  std::pair<Picoseconds, formats::NodeIndex> failed_at_{kNever, {}};
};

// The installed folder under which verbena/firmware holds our firmware's sources.
std::filesystem::path firmware_source_root();

}  // namespace verbena::platform
