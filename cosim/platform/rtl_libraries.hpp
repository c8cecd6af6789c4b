#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/platform/peripheral_registers.hpp"
#include "verbena/rtl_models/blocks/datapath/datapath_pins.hpp"
#include "verbena/rtl_models/rtl/library.hpp"
#include "verbena/rtl_models/rtl/verilate.hpp"

namespace verbena::platform {

// All the RTL of a scenario, built and loaded: the user's blocks, data paths and peripherals.
class RtlLibraries {
 public:
  using OnBuilding = std::function<void(const std::string& what)>;

  struct Peripheral {
    explicit Peripheral(const formats::PeripheralSettings& its_settings);

    const formats::PeripheralSettings& settings;
    PeripheralRegisters registers;
    rtl::Contract contract;
    const rtl::Library* library = nullptr;
  };

  // `waved` are the nodes whose waves are written. Throws InputError.
  explicit RtlLibraries(const formats::Scenario& scenario,
                        const std::set<formats::NodeIndex>& waved = {},
                        OnBuilding on_building = {});

  // The user's, or else ours.
  const rtl::Library& block(const rtl::Contract& contract);
  // Null for a node whose data path is the model.
  const rtl::Library* datapath(formats::NodeIndex node) const;
  const std::deque<Peripheral>& peripherals() const { return peripherals_; }
  // That Verilator has read for them, includes too.
  std::vector<std::filesystem::path> source_files() const;

 private:
  const rtl::Library& load(const rtl::Contract& contract, const formats::RtlSource& source,
                           const std::function<void(rtl::Recipe&)>& adjust = {});
  void load_datapaths(const formats::Scenario& scenario, const std::set<formats::NodeIndex>& waved);
  void load_peripheral(const formats::PeripheralSettings& settings);

  OnBuilding on_building_;
  std::deque<rtl::Recipe> recipes_;
  std::deque<rtl::Library> libraries_;
  std::map<const rtl::Contract*, const rtl::Library*> blocks_;
  std::map<unsigned, datapath::Contract> datapath_contracts_;  // by the number of ports
  std::map<formats::NodeIndex, const rtl::Library*> datapaths_;
  std::deque<Peripheral> peripherals_;
};

}  // namespace verbena::platform
