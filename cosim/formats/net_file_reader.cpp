#include "verbena/cosim/formats/net_file_reader.hpp"

#include <fmt/core.h>

#include <bit>
#include <map>
#include <utility>

#include "verbena/cosim/formats/quantities.hpp"
#include "verbena/host/text/input_cache.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::formats {
namespace {

using text::Scanner;
constexpr auto kNowhere = std::string_view::npos;

constexpr unsigned kMaxIncludeDepth = 8;
constexpr unsigned kMaxIncludes = 4096;

std::optional<NodeType> node_type(std::string_view keyword) {
  if (keyword == "Switch") {
    return NodeType::kSwitch;
  }
  if (keyword == "Ca" || keyword == "Hca") {
    return NodeType::kAdapter;
  }
  return keyword == "Rt" ? std::optional(NodeType::kRouter) : std::nullopt;
}

std::optional<NodeType> guid_setting_type(std::string_view name) {
  if (name == "switchguid" || name == "switchguids") {
    return NodeType::kSwitch;
  }
  if (name == "caguid" || name == "hcaguid" || name == "hcaguids") {
    return NodeType::kAdapter;
  }
  return name == "rtguid" ? std::optional(NodeType::kRouter) : std::nullopt;
}

// These two tell a record, even a damaged one, from a prompt or a message in a terminal log.
bool looks_like_node(std::string_view line) {
  line = line.substr(0, line.find('#'));
  Scanner scanner(line);
  const std::string_view keyword = scanner.letters();
  const bool stands_alone = Scanner(line).word() == keyword;
  const bool counted = !scanner.digits().empty();
  if (!keyword.empty() && counted && scanner.at("\"")) {
    return true;
  }
  return node_type(keyword) && stands_alone &&
         (counted || line == keyword || text::contains(line, "\""));
}

bool looks_like_cable(std::string_view line) {
  if (text::contains(line.substr(0, line.find('#')), "\"[")) {
    return true;
  }
  Scanner scanner(line);
  if (!scanner.skip("[") || scanner.digits().empty()) {
    return false;
  }
  if (!scanner.skip("]")) {
    return scanner.at_end() || scanner.at("\"");
  }
  const bool shell_job =
      scanner.at("+") || scanner.at("-") || text::parse_decimal(scanner.rest()).has_value();
  return !shell_job;
}

// ibsim's w=, s= and e=: masks of what a port may use, as in PortInfo.
struct RateMasks {
  std::uint64_t width = 0;
  std::uint64_t speed = 0;
  std::uint64_t extended_speed = 0;

  std::optional<LinkWidth> widest() const {
    std::optional<LinkWidth> found;
    for (const LinkWidth candidate : kLinkWidths) {
      if ((width & width_bit(candidate)) != 0) {
        found = candidate;
      }
    }
    return found;
  }

  std::optional<LaneSpeed> fastest() const {
    if (extended_speed != 0) {
      return static_cast<LaneSpeed>(raw(LaneSpeed::kFdr) + std::bit_width(extended_speed) - 1);
    }
    if (speed != 0) {
      return static_cast<LaneSpeed>(std::bit_width(speed) - 1);
    }
    return std::nullopt;
  }
};

// ibsim numbers the nodes of a type onwards from the last GUID that was set.
struct GuidCounter {
  std::uint64_t base = 0;
  std::uint64_t next = 0;
  bool just_set = false;
};

class NetFileReader {
 public:
  NetFileReader(TopologyBuilder& builder, Warnings& warnings)
      : builder_(builder), warnings_(warnings) {}

  void read(const TextFile& file, unsigned depth) {
    for (const TextFile::Line& line : file.lines()) {
      origin_ = file.origin(line);
      if (line.text.starts_with('#')) {
        continue;
      }
      if (Scanner scanner(line.text); scanner.letters() == "include") {
        include(scanner, depth);
      } else {
        read_line(line.text);
      }
    }
    node_.reset();
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const { throw InputError(origin_, cause); }

  std::uint64_t number(std::optional<std::uint64_t> parsed, std::string_view what) const {
    if (!parsed) {
      fail(fmt::format("damaged line: expected {}", what));
    }
    return *parsed;
  }

  std::uint64_t setting(std::string_view name, std::string_view value, std::uint64_t least,
                        std::uint64_t most) const {
    const auto parsed = text::parse_c_number(value);
    if (!parsed || *parsed < least || *parsed > most) {
      const std::string range = most == UINT64_MAX ? "of 64 bits, such as 0x2c90300001000"
                                                   : fmt::format("from {} to {}", least, most);
      fail(fmt::format("{} must be a number {}, not {}", name, range, text::quote(value)));
    }
    return *parsed;
  }

  void read_line(std::string_view line) {
    if (line.starts_with("@[")) {
      fail("ibsim's port aliases (@) are not supported; name the node and port");
    } else if (line.starts_with("do ") || line.starts_with("do\t")) {
      warn(warnings_, origin_, "ibsim's console commands are not run: " + text::quote(line));
    } else if (looks_like_node(line)) {
      read_node(Scanner(line));
    } else if (looks_like_cable(line)) {
      read_cable(Scanner(line));
    } else {
      read_setting(Scanner(line.substr(0, line.find('#'))));
    }
  }

  void include(Scanner scanner, unsigned depth) {
    const auto name = scanner.between('"', '"');
    if (!name) {
      fail("expected a file name in quotes after \"include\"");
    }
    if (depth == kMaxIncludeDepth || ++includes_ > kMaxIncludes) {
      fail(
          fmt::format("includes go more than {} deep or number more than {}; does a file include "
                      "itself?",
                      kMaxIncludeDepth, kMaxIncludes));
    }
    // ibsim looks in the working directory, so that is the second choice.
    auto path = std::filesystem::path(origin_.source).parent_path() / *name;
    if (!InputCache::has_file(path) && InputCache::has_file(*name)) {
      path = *name;
    }
    node_.reset();
    read(TextFile::read(path, origin_), depth + 1);
  }

  // NAME=VALUE. Anything else that comes this far is stray text.
  void read_setting(Scanner scanner) {
    const std::string_view name = scanner.letters();
    const bool relative = scanner.skip("+");
    if (!scanner.skip("=") && !relative) {
      return;
    }
    const std::string_view value = scanner.rest();
    if (const auto type = guid_setting_type(name)) {
      set_guid(*type, name, value, relative);
    } else if (name == "vendid") {
      next_.vendor_id = static_cast<std::uint32_t>(setting(name, value, 0, 0xFF'FFFF));
    } else if (name == "devid") {
      next_.device_id = static_cast<std::uint16_t>(setting(name, value, 0, 0xFFFF));
    } else if (name == "sysimgguid") {
      next_.system_guid = Guid{setting(name, value, 0, UINT64_MAX)};
    } else if (name == "module") {
      fail("ibsim's module prefixes are not supported; give each node its full id");
    } else if (name == "width" || name == "speed" || name == "extspeed") {
      set_mask(default_masks_, name, value);
    }
  }

  void set_guid(NodeType type, std::string_view name, std::string_view value, bool relative) {
    const std::size_t bracket = std::min(value.find('('), value.size());
    const std::uint64_t guid = setting(name, text::trim(value.substr(0, bracket)), 0, UINT64_MAX);
    GuidCounter& counter = guids_[type];
    counter.base = relative ? counter.base : guid;
    counter.next = relative ? counter.base + guid : guid;
    counter.just_set = true;
    Scanner rest(value.substr(bracket));
    next_port0_guid_ = port_guid(rest);
  }

  void set_mask(RateMasks& masks, std::string_view name, std::string_view value) {
    if (name == "w" || name == "width") {
      masks.width = setting(name, value, 1, 31);
      if (masks.width == width_bit(LinkWidth::k8x) && !std::exchange(warned_of_width_, true)) {
        warn(warnings_, origin_,
             fmt::format("as in ibsim, {0}=4 is a mask that means 8x; for 4x write {0}=2", name));
      }
    } else if (name == "s" || name == "speed") {
      const std::uint64_t mask = setting(name, value, 0, 7);
      masks.speed = mask == 0 ? speed_bit(LaneSpeed::kQdr) : mask;
    } else if (name == "e" || name == "extspeed") {
      masks.extended_speed = setting(name, value, 0, 15);
    } else if (name != "v") {  // the VL capability, which the scenario sets
      fail(fmt::format("unknown port option {}; expected w=, s= or e=", text::quote(name)));
    }
  }

  Guid port_guid(Scanner& scanner) const {
    if (!scanner.at("(")) {
      return {};
    }
    return Guid{number(text::parse_hex(scanner.between('(', ')').value_or("")), "a (GUID)")};
  }

  std::uint64_t port_number(Scanner& scanner) const {
    const std::string_view digits = text::trim(scanner.between('[', ']').value_or(""));
    if (scanner.at("[ext")) {  // the label on a chassis, in grouped output
      scanner.between('[', ']');
    }
    return number(text::parse_decimal(digits), "a port number, such as [1]");
  }

  std::string node_id(Scanner& scanner) const {
    const auto id = scanner.between('"', '"');
    if (!id || id->empty()) {
      fail("damaged line: expected a node id in quotes");
    }
    return std::string(*id);
  }

  std::string_view comment(Scanner& scanner) const {
    if (!scanner.skip("#") && !scanner.at_end()) {
      fail("damaged line: unexpected " + text::quote(scanner.rest()));
    }
    return scanner.rest();
  }

  // The number after the first `keyword` among the words, or 0.
  static std::uint64_t number_after(std::string_view words, std::string_view keyword) {
    for (Scanner scanner(words); !scanner.at_end();) {
      if (scanner.word() == keyword) {
        return text::parse_c_number(scanner.word()).value_or(0);
      }
    }
    return 0;
  }

  Guid take_guid(const NodeRecord& record) {
    GuidCounter& counter = guids_[record.type];
    const auto in_id = guid_of_dump_id(record.id);
    if (!std::exchange(counter.just_set, false) && in_id) {
      return *in_id;
    }
    const Guid guid{counter.next};
    if (counter.next != 0) {
      counter.next += record.type == NodeType::kSwitch ? 1 : record.port_count + 1;
    }
    return guid;
  }

  // Returns what follows the description.
  std::string_view read_description(std::string_view remark, NodeRecord& record) const {
    if (remark.starts_with('"')) {
      const std::size_t close = remark.rfind('"');
      if (close == 0) {
        fail("damaged line: the description has no closing quote");
      }
      record.description = remark.substr(1, close - 1);
      return remark.substr(close + 1);
    }
    std::size_t end = remark.size();
    for (const char* next : {"enhanced port 0", "base port 0", " lid ", " lmc "}) {
      end = std::min(end, remark.find(next));
    }
    end = remark.starts_with("lid ") ? 0 : end;
    record.description = remark.substr(0, end);
    return remark.substr(end);
  }

  // Switch 36 "ID" # "DESCRIPTION" enhanced port 0 lid 1 lmc 0
  void read_node(Scanner scanner) {
    const std::string_view keyword = scanner.letters();
    const auto type = node_type(keyword);
    if (!type) {
      fail("unknown node type " + text::quote(keyword) + "; expected Switch, Ca, Hca or Rt");
    }
    // In ibsim a devid holds until the next one, and the other settings for one node.
    NodeRecord record = std::exchange(next_, {.device_id = next_.device_id});
    record.origin = origin_;
    record.type = *type;
    record.port_count = number(text::parse_decimal(scanner.digits()), "the number of ports");
    record.id = node_id(scanner);
    record.guid = take_guid(record);
    const std::string_view details = read_description(comment(scanner), record);
    record.enhanced_port0 = text::contains(details, "enhanced port 0");

    node_ = builder_.add_node(std::move(record));
    node_is_switch_ = type == NodeType::kSwitch;
    const Guid port0_guid = std::exchange(next_port0_guid_, {});
    if (node_is_switch_) {
      builder_.set_address(*node_, 0,
                           {port0_guid, number_after(details, "lid"), number_after(details, "lmc")},
                           origin_);
    }
  }

  // [1](GUID) "PEER"[2](GUID) w=2 4xQDR # lid 1 lmc 0 "PEER'S DESCRIPTION" lid 2 4xQDR
  void read_cable(Scanner scanner) {
    CableRecord cable{.origin = origin_, .port = port_number(scanner)};
    if (!node_) {
      fail("a cable must follow the line of its node");
    }
    cable.node = *node_;
    const Guid guid = port_guid(scanner);
    cable.peer_id = node_id(scanner);
    cable.peer_port = scanner.at("[") ? port_number(scanner) : 1;
    port_guid(scanner);  // the peer's own line gives it too

    RateMasks masks = default_masks_;
    std::optional<LinkRate> named_rate;
    while (!scanner.at_end() && !scanner.at("#")) {
      const std::string_view rest = scanner.rest();
      const std::string_view word = rest.substr(0, rest.find_first_of(" \t#"));
      if (const auto rate = parse_link_rate(word)) {
        named_rate = rate;
        scanner.skip(word);
        continue;
      }
      const std::string_view name = scanner.letters();
      if (!scanner.skip("=")) {
        fail("damaged line: unexpected " + text::quote(rest));
      }
      const std::string_view value =
          Scanner(scanner.rest().substr(0, scanner.rest().find('#'))).word();
      set_mask(masks, name, value);
      scanner.skip(value);
    }
    cable.width = named_rate ? named_rate->width : masks.widest();
    cable.speed = named_rate ? named_rate->speed : masks.fastest();
    cable.from_dump = guid_of_dump_id(cable.peer_id).has_value();

    const std::string_view remark = comment(scanner);
    read_active_rate(remark.substr(remark.rfind('"') + 1), cable);
    const std::uint64_t port = cable.port;
    builder_.add_cable(std::move(cable));
    if (!node_is_switch_) {
      const std::string_view own = remark.substr(0, remark.find('"'));
      builder_.set_address(*node_, port, {guid, number_after(own, "lid"), number_after(own, "lmc")},
                           origin_);
    }
  }

  // The rate stands after the peer's LID. Question marks are what the tool could not name.
  void read_active_rate(std::string_view tail, CableRecord& cable) const {
    const std::size_t lid = tail.rfind("lid ");
    Scanner scanner(lid == kNowhere ? "" : tail.substr(lid + 4));
    const bool has_lid = !scanner.digits().empty();
    const std::string_view rate = scanner.word();
    if (!has_lid || rate.empty() || (!text::is_digit(rate[0]) && rate[0] != '?')) {
      return;
    }
    const std::size_t split = rate.starts_with("??") ? 2 : rate.find('x') + 1;
    const auto width = parse_link_width(rate.substr(0, split));
    const auto speed = parse_lane_speed(rate.substr(split));
    if ((!width && !rate.starts_with('?')) || (!speed && !rate.ends_with('?'))) {
      fail("unknown link rate " + text::quote(rate));
    }
    cable.width = width ? width : cable.width;
    cable.speed = speed ? speed : cable.speed;
  }

  TopologyBuilder& builder_;
  Warnings& warnings_;
  Origin origin_;  // of the line in hand
  std::optional<NodeIndex> node_;
  bool node_is_switch_ = false;
  NodeRecord next_;  // what settings have said of the next node
  Guid next_port0_guid_{};
  std::map<NodeType, GuidCounter> guids_;
  RateMasks default_masks_;
  unsigned includes_ = 0;
  bool warned_of_width_ = false;
};

}  // namespace

bool is_net_file_cable(std::string_view line) {
  Scanner scanner(line);
  if (!text::parse_decimal(text::trim(scanner.between('[', ']').value_or("")))) {
    return false;
  }
  scanner.between('[', ']');
  scanner.between('(', ')');
  return scanner.at("\"");
}

void read_net_file(const TextFile& file, TopologyBuilder& builder, Warnings& warnings) {
  NetFileReader(builder, warnings).read(file, 0);
}

}  // namespace verbena::formats
