#include "verbena/cosim/platform/rtl_blocks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <ranges>

#include "verbena/cosim/platform/rtl_libraries.hpp"
#include "verbena/cosim/report/output_file.hpp"
#include "verbena/cosim/report/wording.hpp"
#include "verbena/rtl_models/blocks/contracts.hpp"
#include "verbena/rtl_models/blocks/crc32c/crc32c_rtl.hpp"
#include "verbena/rtl_models/blocks/credit_control/credit_control_rtl.hpp"
#include "verbena/rtl_models/blocks/mft/mft_rtl.hpp"
#include "verbena/rtl_models/blocks/tcb_memory/tcb_memory_rtl.hpp"
#include "verbena/rtl_models/blocks/vl_arbiter/vl_arbiter_rtl.hpp"
#include "verbena/rtl_models/peripheral/rtl_peripheral.hpp"
#include "verbena/rtl_models/rtl/wave.hpp"

namespace verbena::platform {

using namespace blocks;
using formats::BlockMode;
using formats::NodeIndex;

namespace {

std::set<NodeIndex> nodes_of(const std::map<NodeIndex, std::filesystem::path>& waves) {
  const auto nodes = std::views::keys(waves);
  return {nodes.begin(), nodes.end()};
}

}  // namespace

class RtlBlocks::Factory final : public BlockFactory {
 public:
  Factory(RtlBlocks& owner, NodeIndex node) : owner_(owner), node_(node) {}

  bool may_make_rtl() const override { return true; }

  std::unique_ptr<CreditControl> credit_control(PortNumber port, BufferSizes sizes) override {
    rtl::Core* core = owner_.core_for({node_, &kCreditControlContract, port});
    return core != nullptr ? make_credit_control_rtl(*core, sizes)
                           : BlockFactory::credit_control(port, sizes);
  }

  std::unique_ptr<VlArbiter> vl_arbiter(PortNumber port) override {
    rtl::Core* core = owner_.core_for({node_, &kVlArbiterContract, port});
    return core != nullptr ? make_vl_arbiter_rtl(*core) : BlockFactory::vl_arbiter(port);
  }

  std::unique_ptr<Mft> mft(unsigned port_count) override {
    rtl::Core* core = owner_.core_for({node_, &kMftContract, std::nullopt});
    return core != nullptr ? make_mft_rtl(*core, port_count) : BlockFactory::mft(port_count);
  }

  std::unique_ptr<TcbMemory> tcb_memory() override {
    rtl::Core* core = owner_.core_for({node_, &kTcbMemoryContract, std::nullopt});
    return core != nullptr ? make_tcb_memory_rtl(*core) : BlockFactory::tcb_memory();
  }

  std::unique_ptr<Crc32c> crc32c() override {
    rtl::Core* core = owner_.core_for({node_, &kCrc32cContract, std::nullopt});
    return core != nullptr ? make_crc32c_rtl(*core) : BlockFactory::crc32c();
  }

 private:
  RtlBlocks& owner_;
  NodeIndex node_;
};

struct RtlBlocks::WaveFile {
  WaveFile(const std::filesystem::path& path, const sim::Calendar& calendar)
      : draft(path), wave(draft.path(), [&calendar] { return calendar.now(); }) {
    if (!std::ofstream(draft.path())) {
      draft.fail(errno);
    }
  }

  report::Draft draft;
  // The FST library's own, until the file closes.
  report::SignalCleanup hierarchy{draft.path().string() + ".hier"};
  rtl::Wave wave;
  bool finished = false;
};

RtlBlocks::RtlBlocks(const formats::Scenario& scenario, sim::Calendar& calendar, RtlOptions options)
    : scenario_(scenario),
      calendar_(calendar),
      options_(std::move(options)),
      libraries_(std::make_unique<RtlLibraries>(scenario, nodes_of(options_.waves),
                                                options_.on_building)) {
  for (const auto& [node, file] : options_.waves) {
    waves_[node] = std::make_unique<WaveFile>(file, calendar);
  }
}

RtlBlocks::~RtlBlocks() {
  try {
    finish_waves();
  } catch (const std::exception&) {
    // The error that ended the run is the one to tell.
  }
}

void RtlBlocks::finish_waves() {
  for (const auto& [node, file] : waves_) {
    if (std::exchange(file->finished, true)) {
      continue;
    }
    if (const int error = file->wave.close(); error != 0) {
      file->draft.fail(error);
    }
    file->draft.commit();
  }
}

bool RtlBlocks::has_peripheral(NodeIndex node) const {
  return std::ranges::any_of(scenario_.peripherals, [&](const formats::PeripheralSettings& each) {
    return each.nodes.empty() || each.nodes.contains(node);
  });
}

bool RtlBlocks::may_have_rtl(NodeIndex node) const {
  return scenario_.datapath.switches.contains(node) || scenario_.blocks.has_rtl(node) ||
         waves_.contains(node) || has_peripheral(node);
}

BlockFactory& RtlBlocks::factory_for(NodeIndex node) {
  if (scenario_.datapath.switches.contains(node) ||
      (!scenario_.blocks.has_rtl(node) && (!waves_.contains(node) || has_peripheral(node)))) {
    return models_;
  }
  return *factories_.emplace_back(std::make_unique<Factory>(*this, node));
}

rtl::Core* RtlBlocks::core_for(const Key& key) {
  const auto& [node, contract, port] = key;
  const formats::BlockSettings& settings = scenario_.blocks;
  const bool is_switch = scenario_.topology[node].is_switch();
  // Otherwise it is here for its waves alone.
  const bool chosen =
      settings.has_rtl(node) && std::ranges::any_of(kContracts, [&](const rtl::Contract* block) {
        const bool of_nic = block == &kTcbMemoryContract || block == &kCrc32cContract;
        return settings.includes(block->name) && (is_switch ? !of_nic : block != &kMftContract);
      });
  const bool waved = waves_.contains(node);
  if ((chosen ? !settings.includes(contract->name) : !waved) ||
      (port == kManagementPort && !is_switch)) {
    return nullptr;
  }
  rtl::Core& core =
      make_core(key, libraries_->block(*contract), chosen && settings.mode == BlockMode::kLockstep);
  if (settings.mode == BlockMode::kModel || !settings.includes(contract->name) ||
      !settings.sources.contains(std::string(contract->name))) {
    core.skip_idle_cycles();
  }
  return &core;
}

rtl::Core& RtlBlocks::make_core(const Key& key, const rtl::Library& library, bool lockstep) {
  const auto& [node, contract, port] = key;
  const std::string name = port ? fmt::format("port{}", raw(*port)) : "chip";
  rtl::Supervisor& supervisor = *this;
  const auto [core, is_new] = cores_.try_emplace(
      key, library, name + '_' + std::string(contract->name), supervisor, lockstep);
  if (is_new && waves_.contains(node)) {
    core->second.trace_to(waves_[node]->wave);
  }
  return core->second;
}

rtl::Core* RtlBlocks::datapath_of(NodeIndex node) {
  const rtl::Library* library = libraries_->datapath(node);
  return library != nullptr ? &make_core({node, &library->contract, std::nullopt}, *library, false)
                            : nullptr;
}

void RtlBlocks::add_peripherals(NodeIndex node, chip::Chip& chip, cpu::RegisterNames& names,
                                sim::Calendar& calendar) {
  for (const RtlLibraries::Peripheral& peripheral : libraries_->peripherals()) {
    if (!peripheral.settings.nodes.empty() && !peripheral.settings.nodes.contains(node)) {
      continue;
    }
    rtl::Core& core =
        make_core({node, &peripheral.contract, std::nullopt}, *peripheral.library, false);
    if (!core.has_plain_state()) {
      throw InputError(peripheral.settings.source.file.origin,
                       "a peripheral must be synthesisable, and this one keeps a string, a queue, "
                       "an associative array or an object");
    }
    names.add(peripheral.registers.block());
    const auto allows = [&names](bool write, std::uint32_t address, wire::ConstBytes data) {
      return names.allows({.address = address,
                           .word = write && data.size() == 4 ? regs::get_word(data) : 0,
                           .bytes = static_cast<std::uint16_t>(data.size()),
                           .write = write});
    };
    chip.add_peripheral(
        std::make_unique<chip::RtlPeripheral>(calendar, core, peripheral.registers.block().window,
                                              allows, [&chip] { chip.update_interrupt(); }));
  }
}

void RtlBlocks::block_failed(const rtl::Core& core, const std::string& what) {
  if (failure_) {
    return;
  }
  const auto& [node, contract, port] =
      std::ranges::find(cores_, &core, [](const auto& entry) { return &entry.second; })->first;
  report::Finding& finding = failure_.emplace(report::Finding{
      .kind = core.in_lockstep() ? "lockstep-mismatch" : "rtl-fault", .fails_run = true});
  finding.text = fmt::format(
      "In {} of {}{}, at {} ns, in the block's cycle {}: {}.", contract->name,
      scenario_.topology[node].name, port ? fmt::format(" port {}", raw(*port)) : "",
      report::with_commas(calendar_.now().count / sim::kCycle.count), core.cycles(), what);
  if (const rtl::Library* datapath = libraries_->datapath(node);
      datapath == nullptr || contract != &datapath->contract) {  // whose pins would fill a page
    finding.text += fmt::format(" Its inputs were {}, and its outputs {}.", core.pin_values(false),
                                core.pin_values(true));
  }
  if (port) {
    finding.ports.push_back({node, *port});
  }
  if (core.in_lockstep()) {
    try {
      const report::Draft draft(options_.mismatch_wave);
      const report::SignalCleanup hierarchy(draft.path().string() + ".hier");
      core.save_history(draft.path());
      draft.commit();
      finding.text +=
          fmt::format(" The cycles before are in {}.", options_.mismatch_wave.filename().string());
    } catch (const std::runtime_error& error) {
      finding.text += fmt::format(" There is no waveform: {}.", error.what());
    }
  }
  calendar_.stop_soon();
}

std::uint64_t RtlBlocks::cycles() const {
  std::uint64_t total = 0;
  for (const auto& [key, core] : cores_) {
    total += core.cycles();
  }
  return total;
}

}  // namespace verbena::platform
