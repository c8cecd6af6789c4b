#include "verbena/cosim/formats/rtl_reader.hpp"

#include "verbena/host/text/text_file.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::formats {
namespace {

const std::vector<std::string_view> kBlockNames{"credit_control", "vl_arbiter", "mft", "tcb_memory",
                                                "crc32c"};

BlockMode mode_of(const Setting& setting) {
  return setting.choice<BlockMode>(
      {{"model", BlockMode::kModel}, {"rtl", BlockMode::kRtl}, {"lockstep", BlockMode::kLockstep}});
}

std::set<std::string, std::less<>> blocks_of(const Setting& setting) {
  std::set<std::string, std::less<>> blocks;
  for (const Setting& item : setting.items()) {
    blocks.emplace(kBlockNames[item.one_of(kBlockNames)]);
  }
  return blocks;
}

UserFile readable_file(const Setting& setting) {
  TextFile::read(setting.path(), setting.origin);  // for its errors
  return {setting.path(), setting.origin};
}

std::vector<std::string> folders_of(const Setting& setting) {
  std::vector<std::string> folders;
  for (const Setting& item : setting.items()) {
    if (std::error_code absent;
        !std::filesystem::is_directory(folders.emplace_back(item.path()), absent)) {
      item.reject("a folder");
    }
  }
  return folders;
}

// Each value goes to Verilator as it is written, so "8'hFF" is a number.
std::map<std::string, std::string> values_of(const Setting& table) {
  if (table.kind != Setting::Kind::kTable) {
    table.reject("a table of names and values");
  }
  std::map<std::string, std::string> values;
  for (const Setting& value : table.members) {
    const bool is_text =
        value.kind == Setting::Kind::kString || value.kind == Setting::Kind::kNumber;
    values[value.name] = is_text ? value.text : std::to_string(value.boolean() ? 1 : 0);
  }
  return values;
}

// Returns the key `source`, if it is there.
const Setting* read_source(TableReader& keys, RtlSource& source) {
  keys.read("include", source.include_folders, folders_of);
  keys.read("defines", source.defines, values_of);
  keys.read("parameters", source.parameters, values_of);
  keys.read("top", source.top, &Setting::string);
  return keys.read("source", source.file, readable_file);
}

// Adaptive routing and congestion control need the switches' hardware.
void refuse_missing_features(const Setting& table, const Scenario& scenario) {
  const sm::Options& options = scenario.manager.options;
  if (options.adaptive.mode != AdaptiveMode::kOff) {
    table.fail("is RTL that lacks adaptive routing, so switch.adaptive must be off");
  }
  if (options.congestion.enabled.value_or(false)) {
    table.fail("is RTL that marks no packets, so congestion control must be off");
  }
}

}  // namespace

std::set<NodeIndex> nodes_of(const Setting& setting, const NodeNames* names) {
  std::set<NodeIndex> nodes;
  for (const Setting& item : setting.items()) {
    const std::vector<NodeIndex> found = names->nodes(item.string(), item.origin);
    nodes.insert(found.begin(), found.end());
  }
  return nodes;
}

void read_blocks(const Setting* table, const NodeNames& names, Scenario& scenario) {
  BlockSettings& blocks = scenario.blocks;
  TableReader keys(table);
  const Setting* mode = keys.read("mode", blocks.mode, mode_of);
  const Setting* only = keys.read("only", blocks.only, blocks_of);
  const Setting* nodes = keys.read("nodes", blocks.nodes, nodes_of, &names);
  RtlSource common;
  keys.read("include", common.include_folders, folders_of);
  keys.read("defines", common.defines, values_of);
  TableReader sources(keys.find("source"));
  TableReader parameters(keys.find("parameters"));
  keys.finish();

  for (const std::string_view block : kBlockNames) {
    if (const Setting* source = sources.find(block)) {
      RtlSource& own = blocks.sources[std::string(block)] = common;
      own.file = readable_file(*source);
      parameters.read(block, own.parameters, values_of);
      if (!blocks.includes(block)) {
        warn(scenario.warnings, source->origin, source->key + " has no effect: see blocks.only");
      }
    } else if (const Setting* values = parameters.find(block)) {
      values->fail("needs blocks.source." + std::string(block));
    }
  }
  sources.finish();
  parameters.finish();
  if (mode == nullptr && !blocks.sources.empty()) {
    blocks.mode = BlockMode::kRtl;
  } else if (const Setting* choice = only != nullptr ? only : nodes;
             mode == nullptr && choice != nullptr) {
    warn(scenario.warnings, choice->origin, choice->key + " has no effect without blocks.mode");
  }
}

void read_datapath(const Setting* table, const NodeNames& names, Scenario& scenario) {
  if (table == nullptr) {
    return;
  }
  DatapathSettings& datapath = scenario.datapath;
  datapath.source.file.origin = table->origin;
  TableReader keys(table);
  std::set<NodeIndex> chosen;
  const Setting* nodes = keys.read("nodes", chosen, nodes_of, &names);
  read_source(keys, datapath.source);
  keys.finish();
  for (std::uint32_t index = 0; index < scenario.topology.nodes.size(); ++index) {
    const NodeIndex node{index};
    if (scenario.topology[node].is_switch() && (nodes == nullptr || chosen.contains(node))) {
      datapath.switches.insert(node);
    }
  }
  if (datapath.switches.empty()) {
    (nodes != nullptr ? nodes : table)->fail("has no switch");
  }
  refuse_missing_features(*table, scenario);
}

void read_peripherals(const Setting* table, const NodeNames& names, Scenario& scenario) {
  for (const Setting& entry : named_tables(table)) {
    PeripheralSettings& peripheral = scenario.peripherals.emplace_back();
    peripheral.name = entry.name;
    TableReader keys(&entry);
    const Setting* registers = keys.read("registers", peripheral.registers, readable_file);
    const Setting* source = read_source(keys, peripheral.source);
    keys.read("nodes", peripheral.nodes, nodes_of, &names);
    keys.finish();
    if (registers == nullptr || source == nullptr) {
      throw InputError(entry.origin,
                       entry.key + (source == nullptr ? ".source" : ".registers") + " is required");
    }
  }
}

}  // namespace verbena::formats
