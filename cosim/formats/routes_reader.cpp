#include "verbena/cosim/formats/routes_reader.hpp"

#include <fmt/core.h>

#include <bitset>
#include <unordered_map>
#include <utility>

#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

std::optional<Guid> guid_after(std::string_view line, std::string_view label) {
  const std::size_t start = line.find(label);
  if (start == std::string_view::npos) {
    return std::nullopt;
  }
  line.remove_prefix(start + label.size());
  const auto guid = text::parse_hex(line.substr(0, line.find_first_of(" :)")));
  return guid ? std::optional(Guid{*guid}) : std::nullopt;
}

class RoutesReader {
 public:
  RoutesReader(const Topology& topology, Warnings& warnings)
      : topology_(topology), warnings_(warnings) {
    for (const Node& node : topology.nodes) {
      if (node.is_switch()) {
        switches_.emplace(node.guid, &node);
      }
    }
  }

  void read(std::string_view line, const Origin& origin) {
    if (line.starts_with("Unicast lids")) {
      start_table(line, origin);
    } else if (line.starts_with("Multicast mlids")) {
      if (!std::exchange(saw_multicast_, true)) {
        warn(warnings_, origin, "multicast tables are skipped; the subnet manager builds its own");
      }
      switch_ = nullptr;
      in_multicast_ = true;
    } else if (line.ends_with("lids dumped")) {
      switch_ = nullptr;
      in_multicast_ = false;
    } else if (line.starts_with("0x") && !in_multicast_) {
      read_route(line, origin);
    }
  }

  std::vector<sm::LoadedTable> finish(const Origin& file) && {
    if (tables_.empty()) {
      throw InputError(file,
                       "holds no unicast tables; expected the output of ibroute or dump_fts, or "
                       "OpenSM's LFT dump");
    }
    if (switch_ != nullptr) {
      warn(warnings_, origins_.at(switch_->guid),
           "this table has no closing \"lids dumped\" line; the file may be cut short");
    }
    for (const Node& node : topology_.nodes) {
      if (node.is_switch() && !origins_.contains(node.guid)) {
        warn(warnings_, file,
             fmt::format("has no table for {} of the {} switches, such as {}",
                         switches_.size() - tables_.size(), switches_.size(),
                         text::quote(node.name)));
        break;
      }
    }
    return std::move(tables_);
  }

 private:
  // Unicast lids [0x0-0x91] of switch Lid 2 guid 0xGUID (DESCRIPTION):
  void start_table(std::string_view line, const Origin& origin) {
    const auto guid = guid_after(line, " guid ");
    if (!guid) {
      throw InputError(origin, "damaged line: expected the switch's GUID");
    }
    const auto found = switches_.find(*guid);
    if (found == switches_.end()) {
      throw InputError(origin,
                       fmt::format("the topology has no switch with GUID {:#018x}", raw(*guid)));
    }
    switch_ = found->second;
    if (const auto [other, added] = origins_.emplace(*guid, origin); !added) {
      throw InputError(origin, fmt::format("{} already has a table at {}",
                                           text::quote(switch_->name), other->second.text()));
    }
    tables_.push_back({*guid});
    listed_.reset();
    in_multicast_ = false;
  }

  // 0x0001 008 : (Channel Adapter portguid 0xGUID: 'DESCRIPTION')
  void read_route(std::string_view line, const Origin& origin) {
    if (switch_ == nullptr) {
      throw InputError(origin, "a route must follow a \"Unicast lids\" line");
    }
    text::Scanner scanner(line);
    const auto lid = text::parse_hex(scanner.word());
    const auto port = text::parse_decimal(scanner.digits());
    if (!lid || !port || !(scanner.at_end() || scanner.at(":") || scanner.at("#"))) {
      throw InputError(origin, "damaged line: expected a LID and a port, such as 0x0001 008");
    }
    if (*lid == raw(kNoLid) || *port == raw(kNoPort)) {
      return;  // unused entries, which `ibroute --all` prints
    }
    if (*lid > raw(kLastUnicastLid)) {
      throw InputError(origin, fmt::format("{:#x} is not a unicast LID", *lid));
    }
    if (*port > switch_->port_count()) {
      throw InputError(origin,
                       fmt::format("{} has no port {}; its last is {}", text::quote(switch_->name),
                                   *port, switch_->port_count()));
    }
    if (listed_[*lid]) {
      throw InputError(origin, fmt::format("LID {:#06x} is listed twice in this table", *lid));
    }
    listed_[*lid] = true;
    tables_.back().routes.push_back({static_cast<Lid>(*lid), static_cast<PortNumber>(*port),
                                     guid_after(line, "portguid ").value_or(Guid{})});
  }

  const Topology& topology_;
  Warnings& warnings_;
  std::unordered_map<Guid, const Node*> switches_;
  std::unordered_map<Guid, Origin> origins_;  // of the tables so far
  std::vector<sm::LoadedTable> tables_;
  const Node* switch_ = nullptr;  // whose table is open
  std::bitset<raw(kFirstMulticastLid)> listed_;
  bool in_multicast_ = false;
  bool saw_multicast_ = false;
};

}  // namespace

std::vector<sm::LoadedTable> read_routes(const TextFile& file, const Topology& topology,
                                         Warnings& warnings) {
  RoutesReader reader(topology, warnings);
  for (const TextFile::Line& line : file.lines()) {
    reader.read(line.text, file.origin(line));
  }
  return std::move(reader).finish({file.name()});
}

}  // namespace verbena::formats
