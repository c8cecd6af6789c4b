#include "verbena/cosim/formats/subnet_list_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "verbena/cosim/formats/dumped_rates.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

struct ListedEnd {
  NodeRecord node;
  PortAddress address;
  std::uint64_t port = 0;
};

struct ListedCable {
  ListedEnd near;
  ListedEnd far;
  bool is_down = false;
  DumpedRate rate;
};

// { END } { END } PHY=4x LOG=ACT SPD=25, where an END, whose numbers are all hexadecimal, is
// SW Ports:N SystemGUID:N NodeGUID:N PortGUID:N VenID:N DevID:N Rev:N {DESCRIPTION} LID:N PN:N
class SubnetListLine {
 public:
  SubnetListLine(std::string_view line, Origin origin)
      : scanner_(line), origin_(std::move(origin)) {}

  ListedCable parse() {
    ListedCable cable{end(), end()};
    const std::string_view width = value("PHY", "=");
    cable.is_down = text::lower_case(value("LOG", "=")) == "dwn";
    cable.rate = DumpedRate::parse(width, value("SPD", "="), origin_);
    return cable;
  }

 private:
  [[noreturn]] void expected(std::string_view what) const {
    throw InputError(origin_, fmt::format("damaged line: expected {}", what));
  }

  static bool skip_key(text::Scanner& scanner, std::string_view key, std::string_view separator) {
    return text::lower_case(scanner.letters()) == text::lower_case(key) && scanner.skip(separator);
  }

  std::string_view value(std::string_view key, std::string_view separator) {
    if (!skip_key(scanner_, key, separator) || scanner_.at_end()) {
      expected(fmt::format("{}{} and its value", key, separator));
    }
    std::string_view word = text::Scanner(scanner_).word();
    word = word.substr(0, word.find_first_of("{}"));
    scanner_.skip(word);
    return word;
  }

  std::uint64_t number(std::string_view key, std::uint64_t most = UINT64_MAX) {
    const auto parsed = text::parse_hex(value(key, ":"));
    if (!parsed || *parsed > most) {
      expected(fmt::format("a hexadecimal number up to {:X} after {}:", most, key));
    }
    return *parsed;
  }

  NodeType type() {
    const std::string word = text::lower_case(scanner_.word());
    const std::string name = word.substr(0, word.find("-sm"));
    if (name != "sw" && name != "ca" && name != "rt" && name != "rtr") {
      expected("SW, CA or Rt");
    }
    return name == "sw" ? NodeType::kSwitch : name == "ca" ? NodeType::kAdapter : NodeType::kRouter;
  }

  // It may hold braces of its own, so it ends at the one before LID.
  std::string_view description() {
    const std::string_view rest = scanner_.rest();
    if (!scanner_.at("{")) {
      return {};
    }
    for (std::size_t close = rest.find('}'); close != std::string_view::npos;
         close = rest.find('}', close + 1)) {
      scanner_ = text::Scanner(rest.substr(close + 1));
      if (text::Scanner next = scanner_; skip_key(next, "LID", ":")) {
        return rest.substr(1, close - 1);
      }
    }
    expected("a {description} and then LID:");
  }

  ListedEnd end() {
    if (!scanner_.skip("{")) {
      expected("both ends of a cable in braces");
    }
    ListedEnd end{{.origin = origin_, .type = type()}};
    NodeRecord& node = end.node;
    node.port_count = number("Ports");
    node.system_guid = Guid{number("SystemGUID")};
    node.guid = Guid{number("NodeGUID")};
    node.id = dump_id(node.type, node.guid);
    end.address.guid = Guid{number("PortGUID")};
    node.vendor_id = static_cast<std::uint32_t>(number("VenID", 0xFF'FFFF));
    // OpenSM prints the second end's 16 bits as the upper half of 32.
    const std::uint64_t device = number("DevID", UINT32_MAX);
    node.device_id = static_cast<std::uint16_t>(device > UINT16_MAX ? device >> 16 : device);
    number("Rev");
    node.description = description();
    end.address.lid = number("LID");
    end.port = number("PN");
    if (!scanner_.skip("}")) {
      expected("} after the port's number");
    }
    return end;
  }

  text::Scanner scanner_;
  Origin origin_;
};

class SubnetListReader {
 public:
  SubnetListReader(TopologyBuilder& builder, Warnings& warnings)
      : builder_(builder), warnings_(warnings) {}

  void read(const ListedCable& cable) {
    const NodeIndex near = add(cable.near);
    const NodeIndex far = add(cable.far);
    if (cable.is_down) {
      return;
    }
    const Origin& origin = cable.near.node.origin;
    incomplete_rates_.note(cable.rate, origin);
    listed_.insert(key(near, cable.near.port));
    echoes_ += listed_.contains(key(far, cable.far.port)) ? 1 : 0;
    cables_.push_back({origin, near, cable.near.port, cable.far.node.id, cable.far.port,
                       cable.rate.width, cable.rate.speed});
  }

  void finish(LaneSpeed default_speed) && {
    // OpenSM lists a cable from both ends, and ibdiagnet from one.
    const bool is_from_opensm = echoes_ * 4 > cables_.size();
    const bool knows_fast_lanes =
        is_from_opensm || std::ranges::any_of(cables_, [](const CableRecord& cable) {
          return cable.speed > LaneSpeed::kQdr;
        });
    const auto first_qdr = std::ranges::find(cables_, LaneSpeed::kQdr, &CableRecord::speed);
    if (!knows_fast_lanes && first_qdr != cables_.end() && default_speed <= LaneSpeed::kQdr) {
      warn(warnings_, first_qdr->origin,
           "SPD=10 is read as QDR, but ibdiagnet 1.x writes it for every faster speed too; if the "
           "links are faster, set fabric.link or use the output of `ibnetdiscover`");
    }
    for (CableRecord& cable : cables_) {
      if (!knows_fast_lanes && cable.speed == LaneSpeed::kQdr) {
        cable.speed = std::max(LaneSpeed::kQdr, default_speed);
      }
      cable.from_dump = is_from_opensm;
      builder_.add_cable(std::move(cable));
    }
    incomplete_rates_.report(warnings_);
  }

 private:
  static std::uint64_t key(NodeIndex node, std::uint64_t port) { return port << 32 | raw(node); }

  // Each line repeats its nodes. The first says what they are.
  NodeIndex add(const ListedEnd& end) {
    const auto [node, is_new] = nodes_.try_emplace(end.node.id);
    if (is_new) {
      node->second = builder_.add_node(end.node);
    }
    const std::uint64_t port = end.node.type == NodeType::kSwitch ? 0 : end.port;
    if (addressed_.insert(key(node->second, port)).second) {
      builder_.set_address(node->second, port, end.address, end.node.origin);
    }
    return node->second;
  }

  TopologyBuilder& builder_;
  Warnings& warnings_;
  std::unordered_map<std::string, NodeIndex> nodes_;  // by id
  std::unordered_set<std::uint64_t> addressed_;
  std::unordered_set<std::uint64_t> listed_;  // the ports that start a line
  std::vector<CableRecord> cables_;
  std::size_t echoes_ = 0;
  IncompleteRates incomplete_rates_;
};

}  // namespace

bool is_subnet_list_line(std::string_view line) {
  if (line.starts_with('#') || !text::contains(line, "{")) {
    return false;
  }
  const std::string lower = text::lower_case(line);
  text::Scanner scanner(lower);
  return text::contains(lower, "nodeguid:") ||
         (scanner.skip("{") && (scanner.at("ca") || scanner.at("sw") || scanner.at("rt")));
}

void read_subnet_list(const TextFile& file, LaneSpeed default_speed, TopologyBuilder& builder,
                      Warnings& warnings) {
  SubnetListReader reader(builder, warnings);
  for (const TextFile::Line& line : file.lines()) {
    if (is_subnet_list_line(line.text)) {
      reader.read(SubnetListLine(line.text, file.origin(line)).parse());
    }
  }
  std::move(reader).finish(default_speed);
}

}  // namespace verbena::formats
