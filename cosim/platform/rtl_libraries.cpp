#include "verbena/cosim/platform/rtl_libraries.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "verbena/rtl_models/blocks/contracts.hpp"
#include "verbena/rtl_models/peripheral/rtl_peripheral.hpp"

namespace verbena::platform {
namespace {

datapath::Shape shape_of(const formats::Scenario& scenario, formats::NodeIndex index) {
  constexpr std::uint32_t kMostCells = 1 << 16;
  const formats::Node& node = scenario.topology[index];
  const auto refuse = [&](const std::string& cause) {
    throw InputError(scenario.datapath.source.file.origin,
                     fmt::format("{} cannot have a data path in RTL: {}", node.name, cause));
  };
  if (node.port_count() > datapath::kMostPorts) {
    refuse(fmt::format("it has {} ports, and the RTL at most {}", node.port_count(),
                       datapath::kMostPorts));
  }
  for (unsigned number = 1; number <= node.port_count(); ++number) {
    if (node.ports[number].peer &&
        scenario.topology.link_rate({index, static_cast<PortNumber>(number)})
                .data_rate()
                .time_for(datapath::kFlitBytes) < sim::kCycle) {
      refuse(fmt::format("the link of port {} is faster than the RTL's 512 Gb/s", number));
    }
  }
  const auto& switches = scenario.hardware_of(index).switches;
  const auto shape = datapath::Shape::of_switch(node.port_count(), count_of(scenario.fabric.vls),
                                                switches.buffer_per_vl, switches.shared_buffer);
  if (shape.cells > kMostCells) {
    refuse("the buffers of one port come to more than the RTL's 4 MiB");
  }
  return shape;
}

bool share_a_node(const std::set<formats::NodeIndex>& some,
                  const std::set<formats::NodeIndex>& others) {
  return some.empty() || others.empty() ||
         std::ranges::any_of(some, [&](formats::NodeIndex node) { return others.contains(node); });
}

}  // namespace

RtlLibraries::Peripheral::Peripheral(const formats::PeripheralSettings& its_settings)
    : settings(its_settings),
      registers(its_settings.registers),
      contract{its_settings.name, chip::kPeripheralPins, "docs/peripherals.md"} {}

RtlLibraries::RtlLibraries(const formats::Scenario& scenario,
                           const std::set<formats::NodeIndex>& waved, OnBuilding on_building)
    : on_building_(std::move(on_building)) {
  for (const auto& [name, source] : scenario.blocks.sources) {
    if (scenario.blocks.mode != formats::BlockMode::kModel && scenario.blocks.includes(name)) {
      const rtl::Contract& contract = blocks::contract_of(name);
      blocks_[&contract] = &load(contract, source);
    }
  }
  load_datapaths(scenario, waved);
  for (const formats::PeripheralSettings& settings : scenario.peripherals) {
    load_peripheral(settings);
  }
}

const rtl::Library& RtlLibraries::load(const rtl::Contract& contract,
                                       const formats::RtlSource& source,
                                       const std::function<void(rtl::Recipe&)>& adjust) {
  const formats::UserFile& user = source.file;
  try {
    rtl::Recipe& recipe = recipes_.emplace_back(rtl::Recipe{contract, rtl::project_of(user.file)});
    rtl::Project& project = recipe.project;
    project.include_folders.insert(project.include_folders.begin(), source.include_folders.begin(),
                                   source.include_folders.end());
    for (const auto& [name, value] : source.defines) {
      project.defines[name] = value;
    }
    for (const auto& [name, value] : source.parameters) {
      project.parameters[name] = value;
    }
    project.top = source.top.empty() ? project.top : source.top;
    if (adjust) {
      adjust(recipe);
    }
    return libraries_.emplace_back(contract, rtl::cached_library(recipe, [&] {
                                     if (on_building_) {
                                       on_building_(user.file);
                                     }
                                   }));
  } catch (const rtl::SourceError& error) {
    throw InputError(user.origin, fmt::format("{} cannot stand for {}: {}", user.file,
                                              contract.name, error.what()));
  }
}

void RtlLibraries::load_datapaths(const formats::Scenario& scenario,
                                  const std::set<formats::NodeIndex>& waved) {
  formats::RtlSource source = scenario.datapath.source;
  if (source.file.file.empty()) {
    source.file.file = rtl::installed_source_folder() / "switch_datapath.f";
  }
  // Every switch is checked before the first build, which takes a while.
  std::map<std::pair<datapath::Shape, bool>, std::vector<formats::NodeIndex>> builds;
  for (const formats::NodeIndex node : scenario.datapath.switches) {
    builds[{shape_of(scenario, node), waved.contains(node)}].push_back(node);
  }
  for (const auto& build : builds) {
    const datapath::Shape& shape = build.first.first;
    const datapath::Contract& contract =
        datapath_contracts_.try_emplace(shape.ports, shape.ports).first->second;
    const rtl::Library& library = load(contract.get(), source, [&](rtl::Recipe& recipe) {
      shape.set_parameters(recipe.project);
      recipe.traces = build.first.second;
    });
    for (const formats::NodeIndex node : build.second) {
      datapaths_[node] = &library;
    }
  }
}

void RtlLibraries::load_peripheral(const formats::PeripheralSettings& settings) {
  Peripheral& added = peripherals_.emplace_back(settings);
  const regs::Window window = added.registers.block().window;
  for (const Peripheral& other : peripherals_) {
    const regs::Window taken = other.registers.block().window;
    if (&other != &added && share_a_node(settings.nodes, other.settings.nodes) &&
        (window.holds(taken.base) || taken.holds(window.base))) {
      throw InputError(settings.registers.origin,
                       fmt::format("the registers of {} overlap those of {}; give one another base",
                                   settings.name, other.settings.name));
    }
  }
  added.library = &load(added.contract, settings.source, [&](rtl::Recipe& recipe) {
    recipe.project.files.insert(recipe.project.files.begin(), added.registers.package());
  });
}

const rtl::Library& RtlLibraries::block(const rtl::Contract& contract) {
  const rtl::Library*& library = blocks_[&contract];
  if (library == nullptr) {
    library = &libraries_.emplace_back(
        contract, rtl::installed_rtl_folder() / fmt::format("{}.so", contract.name));
  }
  return *library;
}

const rtl::Library* RtlLibraries::datapath(formats::NodeIndex node) const {
  const auto found = datapaths_.find(node);
  return found != datapaths_.end() ? found->second : nullptr;
}

std::vector<std::filesystem::path> RtlLibraries::source_files() const {
  std::vector<std::filesystem::path> files;
  for (const rtl::Recipe& recipe : recipes_) {
    std::ranges::copy(rtl::source_files(recipe), std::back_inserter(files));
  }
  return files;
}

}  // namespace verbena::platform
