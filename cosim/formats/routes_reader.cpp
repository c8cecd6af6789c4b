#include "verbena/cosim/formats/routes_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>
#include <unordered_map>
#include <utility>

#include "verbena/cosim/formats/other_formats.hpp"
#include "verbena/host/text/terminal_log.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

std::optional<Guid> guid_after(std::string_view line, std::string_view label) {
  const std::size_t start = line.find(label);
  if (start == std::string_view::npos) {
    return std::nullopt;
  }
  line = text::trim(line.substr(start + label.size()));
  const auto guid = text::parse_hex(line.substr(0, line.find_first_of(" \t:()")));
  return guid ? std::optional(Guid{*guid}) : std::nullopt;
}

bool starts_with_words(std::string_view line, std::string_view first, std::string_view second) {
  text::Scanner scanner(line);
  return scanner.skip(first) && scanner.at(second);
}

// Unicast lids [0x0-0x91] of switch Lid 2 guid 0xGUID (DESCRIPTION):
bool starts_lft(std::string_view line) {
  return starts_with_words(line, "unicast", "lids");
}

// osm_ucast_mgr_dump_ucast_routes: Switch 0xGUID, or OpenSM's dump_ucast_routes: Switch 0xGUID
bool starts_fdb(std::string_view line) {
  return line.starts_with("osm_ucast_mgr_dump_ucast_routes") ||
         line.starts_with("dump_ucast_routes");
}

class RoutesReader {
 public:
  RoutesReader(const Topology& topology, Warnings& warnings)
      : topology_(topology), warnings_(warnings) {
    for (const Node& node : topology.nodes) {
      if (node.is_switch()) {
        switches_[node.guid] = &node;
        switches_.emplace(node.ports.front().guid, &node);
      }
      for (const Port& port : node.ports) {
        top_lid_ = std::max<std::uint64_t>(top_lid_, raw(port.lid));
      }
    }
  }

  // `line` is in lower case.
  void read(std::string_view line, const Origin& origin) {
    if (line.starts_with("0x")) {
      if (!skipping_) {
        read_route(line, origin);
      }
    } else if (starts_lft(line) || starts_fdb(line)) {
      start_table(line, origin);
    } else if (starts_with_words(line, "multicast", "mlids") || line.ends_with("port(s)")) {
      close_table();
      skip_table(origin, saw_multicast_,
                 "multicast tables are skipped; the subnet manager builds its own");
    } else if (text::Scanner scanner(line); scanner.skip("plft_num") && scanner.skip(":")) {
      // ibdiagnet 2 lists each of a switch's private LFTs.
      if (scanner.word() != "0") {
        skip_table(origin, saw_private_, "private LFTs other than the first are skipped");
      }
    } else if (line.ends_with("dumped") && text::contains(line, "lids")) {
      switch_ = nullptr;
      skipping_ = false;
    }
  }

  std::vector<sm::LoadedTable> finish(const Origin& file) && {
    close_table();
    if (in_fdb_ && top_lid_ == 0) {
      warn(warnings_, file,
           "gives routes by LID alone, and the topology has no LIDs, so they may lead to other "
           "hosts; use a dump of the same cluster as the topology");
    }
    const std::size_t switches = topology_.count(NodeType::kSwitch);
    for (const Node& node : topology_.nodes) {
      if (node.is_switch() && !origins_.contains(node.guid)) {
        warn(warnings_, file,
             fmt::format("has no table for {} of the {} switches, such as {}",
                         switches - tables_.size(), switches, text::quote(node.name)));
        break;
      }
    }
    return std::move(tables_);
  }

 private:
  void skip_table(const Origin& origin, bool& has_warned, const char* warning) {
    if (!std::exchange(has_warned, true)) {
      warn(warnings_, origin, warning);
    }
    skipping_ = true;
  }

  // For a table that ends without a closing line. In an .fdbs file all do, but list every LID.
  void close_table() {
    const Node* open = std::exchange(switch_, nullptr);
    if (open != nullptr && !in_fdb_) {
      warn(warnings_, origins_.at(open->guid),
           "this table has no closing \"lids dumped\" line; it may be cut short");
    } else if (open != nullptr && last_lid_ < top_lid_) {
      warn(warnings_, origins_.at(open->guid),
           fmt::format("this table ends at LID {}, and the topology's go up to {}; it may be cut "
                       "short",
                       last_lid_, top_lid_));
    }
  }

  void start_table(std::string_view line, const Origin& origin) {
    close_table();
    in_fdb_ = starts_fdb(line);
    const auto guid = guid_after(line, in_fdb_ ? "switch" : "guid");
    if (!guid) {
      throw InputError(origin, "damaged line: expected the switch's GUID");
    }
    const auto found = switches_.find(*guid);
    if (found == switches_.end()) {
      throw InputError(origin,
                       fmt::format("the topology has no switch with GUID {:#018x}", raw(*guid)));
    }
    switch_ = found->second;
    if (const auto [other, added] = origins_.emplace(switch_->guid, origin); !added) {
      throw InputError(origin, fmt::format("{} already has a table at {}",
                                           text::quote(switch_->name), other->second.text()));
    }
    tables_.push_back({switch_->guid});
    listed_.reset();
    last_lid_ = 0;
    skipping_ = false;
  }

  // 0x0001 008 : (Channel Adapter portguid 0xGUID: 'DESCRIPTION')
  // In an .fdbs file, 0x0001 : 008 : HOPS : yes, or 0x0001 : UNREACHABLE
  void read_route(std::string_view line, const Origin& origin) {
    if (switch_ == nullptr) {
      throw InputError(origin, "a route must follow the line that names its switch");
    }
    const std::string_view written_lid = line.substr(0, line.find_first_of(" \t:"));
    const auto lid = text::parse_hex(written_lid);
    text::Scanner scanner(line.substr(written_lid.size()));
    const bool is_unreachable = in_fdb_ && scanner.skip(":") && scanner.skip("unreachable");
    const auto port = is_unreachable ? raw(kNoPort) : text::parse_decimal(scanner.digits());
    // A line that was cut within its port would name another port.
    const bool is_whole =
        scanner.at(":") || scanner.at("#") || (scanner.at_end() && (!in_fdb_ || is_unreachable));
    if (!lid || !port || !is_whole) {
      throw InputError(origin, fmt::format("damaged line: expected a LID and a port, such as {}",
                                           in_fdb_ ? "0x0001 : 008 : 01 : yes" : "0x0001 008"));
    }
    last_lid_ = std::max(last_lid_, *lid);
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
                                     guid_after(line, "portguid").value_or(Guid{})});
  }

  const Topology& topology_;
  Warnings& warnings_;
  std::unordered_map<Guid, const Node*> switches_;
  std::unordered_map<Guid, Origin> origins_;  // of the tables so far
  std::vector<sm::LoadedTable> tables_;
  const Node* switch_ = nullptr;  // whose table is open
  std::bitset<raw(kFirstMulticastLid)> listed_;
  std::uint64_t last_lid_ = 0;  // the highest in the open table
  std::uint64_t top_lid_ = 0;   // the highest in the topology
  bool in_fdb_ = false;
  bool skipping_ = false;
  bool saw_multicast_ = false;
  bool saw_private_ = false;
};

}  // namespace

std::vector<sm::LoadedTable> read_routes(const TextFile& file, const Topology& topology,
                                         Warnings& warnings) {
  const TextFile dump = without_terminal_codes(file);
  const std::vector<TextFile::Line> lines = dump.lines();
  if (std::ranges::none_of(lines, [](const TextFile::Line& line) {
        const std::string lower = text::lower_case(line.text);
        return starts_lft(lower) || starts_fdb(lower);
      })) {
    refuse_other_format(dump, FabricFile::kRoutes);
    throw InputError(
        {file.name()},
        "holds no unicast tables; expected the output of ibroute or dump_fts, an .fdbs "
        "file of ibdiagnet or OpenSM, or OpenSM's LFT dump");
  }
  RoutesReader reader(topology, warnings);
  for (const TextFile::Line& line : lines) {
    reader.read(text::lower_case(line.text), dump.origin(line));
  }
  return std::move(reader).finish({file.name()});
}

}  // namespace verbena::formats
