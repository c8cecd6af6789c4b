#include "verbena/cosim/formats/blocks_reader.hpp"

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
  TableReader sources(keys.find("source"));
  keys.finish();

  for (const std::string_view block : kBlockNames) {
    if (const Setting* source = sources.find(block)) {
      TextFile::read(source->path(), source->origin);  // for its errors
      blocks.sources[std::string(block)] = {source->path(), source->origin};
      if (!blocks.includes(block)) {
        warn(scenario.warnings, source->origin, source->key + " has no effect: see blocks.only");
      }
    }
  }
  sources.finish();
  if (mode == nullptr && !blocks.sources.empty()) {
    blocks.mode = BlockMode::kRtl;
  } else if (const Setting* choice = only != nullptr ? only : nodes;
             mode == nullptr && choice != nullptr) {
    warn(scenario.warnings, choice->origin, choice->key + " has no effect without blocks.mode");
  }
}

}  // namespace verbena::formats
