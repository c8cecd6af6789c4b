#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <tuple>

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/report/results.hpp"
#include "verbena/rtl_models/blocks/block_factory.hpp"
#include "verbena/rtl_models/chip/chip.hpp"
#include "verbena/rtl_models/cpu/register_names.hpp"
#include "verbena/rtl_models/rtl/core.hpp"
#include "verbena/rtl_models/sim/calendar.hpp"

namespace verbena::platform {

class RtlLibraries;

// None of these changes a result.
struct RtlOptions {
  std::map<formats::NodeIndex, std::filesystem::path> waves;
  std::filesystem::path mismatch_wave = "mismatch.fst";
  std::function<void(const std::string&)> on_building = [](const std::string&) {};
};

// Gives each chip the blocks, data path and peripherals that a scenario asks for, and stops the run
// if RTL fails.
class RtlBlocks final : private rtl::Supervisor {
 public:
  // Builds the user's RTL. Throws InputError.
  RtlBlocks(const formats::Scenario& scenario, sim::Calendar& calendar, RtlOptions options);
  ~RtlBlocks();

  blocks::BlockFactory& factory_for(formats::NodeIndex node);
  // Null if the node's data path is the model.
  rtl::Core* datapath_of(formats::NodeIndex node);
  // `names` are those of the chip's core.
  void add_peripherals(formats::NodeIndex node, chip::Chip& chip, cpu::RegisterNames& names,
                       sim::Calendar& calendar);
  // Verilated models share state, so all such nodes run on the kernel's thread.
  bool may_have_rtl(formats::NodeIndex node) const;

  // The first.
  const std::optional<report::Finding>& failure() const { return failure_; }
  std::uint64_t cycles() const;
  // Throws InputError if one cannot be written. The destructor does it too, in silence.
  void finish_waves();

 private:
  class Factory;
  struct WaveFile;
  using Key = std::tuple<formats::NodeIndex, const rtl::Contract*, std::optional<PortNumber>>;

  bool has_peripheral(formats::NodeIndex node) const;
  rtl::Core& make_core(const Key& key, const rtl::Library& library, bool lockstep);
  // Null if the model is to stand alone. A chip that is reset gets the same again.
  rtl::Core* core_for(const Key& key);
  void block_failed(const rtl::Core& core, const std::string& what) override;
  Picoseconds now() const override { return calendar_.now(); }

  const formats::Scenario& scenario_;
  sim::Calendar& calendar_;
  RtlOptions options_;
  blocks::BlockFactory models_;
  std::vector<std::unique_ptr<Factory>> factories_;
  std::unique_ptr<RtlLibraries> libraries_;
  std::map<Key, rtl::Core> cores_;
  // After the cores, as a file must close while they exist.
  std::map<formats::NodeIndex, std::unique_ptr<WaveFile>> waves_;
  std::optional<report::Finding> failure_;
};

}  // namespace verbena::platform
