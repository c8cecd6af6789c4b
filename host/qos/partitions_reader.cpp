#include "verbena/host/qos/partitions_reader.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "verbena/host/qos/statement.hpp"
#include "verbena/host/sm/sa_client.hpp"
#include "verbena/host/text/spelling.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::qos {
namespace {

using MemberKind = sm::PartitionMember::Kind;

constexpr std::size_t kMaxWideEntries = 4096;  // each costs as much as the subnet is large
constexpr std::string_view kAllVirtualPorts = "ALL_VCAS";
constexpr unsigned kMgidScopeShift = 48;
constexpr unsigned kMgidPKeyShift = 16;
constexpr std::uint64_t kScopeAndPKey = 0x000F'0000'FFFF'0000;
constexpr Gid kBlankBroadcast{0xFF10'401B'0000'0000, Guid{0xFFFF'FFFF}};

// "NAME" or "NAME=VALUE".
Statement assignment_of(std::string_view item, const Origin& origin) {
  const std::size_t equals = item.find('=');
  if (equals == std::string_view::npos) {
    return {std::string(item), "", false, origin};
  }
  return {std::string(text::trim(item.substr(0, equals))),
          std::string(text::trim(item.substr(equals + 1))), true, origin};
}

// OpenSM takes any beginning of a word for the word. Empty if there is none.
std::string_view completed(std::string_view start, std::span<const std::string_view> words) {
  const auto word =
      std::ranges::find_if(words, [&](std::string_view each) { return each.starts_with(start); });
  return start.empty() || word == words.end() ? std::string_view() : *word;
}

bool means_full(const Statement& item) {
  constexpr std::array<std::string_view, 3> kMemberships{"full", "both", "limited"};
  const std::string_view membership = completed(item.value, kMemberships);
  if (membership.empty()) {
    item.fail("expected full, limited or both, not " + text::quote(item.value));
  }
  return membership != "limited";
}

// The flags of a definition, or of one of its groups.
struct PartitionFlags {
  sm::PartitionGroup group;
  std::set<unsigned> scopes;
  bool ipoib = false;
  bool full = false;
  bool at_index0 = false;

  void read(const Statement& flag, bool of_group, Warnings& warnings) {
    using wire::sa::Rate;
    constexpr std::array<std::string_view, 10> kAll{"mtu",       "rate", "scope",     "Q_Key",
                                                    "TClass",    "sl",   "FlowLabel", "ipoib",
                                                    "defmember", "indx0"};
    const auto known = std::span(kAll).first(of_group ? 7 : kAll.size());
    const std::string_view name = completed(flag.key, known);
    const auto up_to = [&](std::uint32_t most) {
      return static_cast<std::uint32_t>(flag.number(0, most));
    };
    if (name == "mtu") {
      group.mtu = static_cast<Mtu>(flag.number(raw(Mtu::k256), raw(Mtu::k4096)));
    } else if (name == "rate") {
      group.rate = static_cast<Rate>(flag.number(raw(Rate::k2point5), raw(Rate::k1200)));
    } else if (name == "scope") {
      scopes.insert(static_cast<unsigned>(flag.number(1, 15)));
    } else if (name == "Q_Key") {
      group.qkey = up_to(UINT32_MAX);
    } else if (name == "TClass") {
      group.traffic_class = up_to(UINT8_MAX);
    } else if (name == "sl") {
      group.sl = static_cast<Sl>(up_to(kServiceLevels - 1));
    } else if (name == "FlowLabel") {
      group.flow_label = up_to(0xF'FFFF);
    } else if (name == "ipoib") {
      ipoib = true;
    } else if (name == "defmember") {
      full = means_full(flag);
    } else if (flag.key == "indx0" && !of_group) {
      at_index0 = true;
    } else if (!flag.key.empty()) {
      warn(warnings, flag.origin,
           fmt::format("unknown flag {} is ignored{}", text::quote(flag.key),
                       text::suggestion(flag.key, known)));
    }
  }
};

class PartitionsReader {
 public:
  PartitionsReader(const TextFile& file, Warnings& warnings)
      : partitions_{.file = file.name()}, warnings_(warnings) {
    const Origin implied{file.name()};
    define("Default", sm::kDefaultPartition, implied);
    partitions_.entries = {{sm::kDefaultPartition, {implied, MemberKind::kAll}},
                           {sm::kDefaultPartition, {implied, MemberKind::kManager, {}, true}}};
  }

  // A definition is "NAME=PKEY, FLAGS : MEMBERS ;", and its members may go on over further lines.
  void read(std::string_view line, const Origin& origin) {
    const auto pieces = text::split(line.substr(0, line.find('#')), ';');
    for (std::size_t index = 0; index < pieces.size(); ++index) {
      std::string_view piece = pieces[index];
      if (!open_ && !piece.empty()) {
        const std::size_t colon = piece.find(':');
        if (colon == std::string_view::npos) {
          throw InputError(origin, "expected NAME=PKEY and a colon, not " + text::quote(piece));
        }
        read_header(piece.substr(0, colon), origin);
        piece.remove_prefix(colon + 1);
      }
      if (open_) {
        read_members(piece, origin);
      }
      open_ = open_ && index + 1 == pieces.size();
    }
  }

  sm::Partitions finish() {
    if (flags_.group.origin.line == 0) {
      throw InputError({partitions_.file}, "defines no partition");
    }
    return std::move(partitions_);
  }

 private:
  void define(const std::string& name, PKey key, const Origin& origin) {
    const std::string given = name.empty() ? fmt::format("{:04x}", raw(key)) : name;
    const auto [partition, is_new] =
        partitions_.by_pkey.try_emplace(key, sm::Partition{origin, given});
    if (is_new) {
      partitions_.by_name.emplace(given, key);
    }
    key_ = key;
  }

  PKey key_for(const Statement& header) {
    const auto given = static_cast<PKey>(header.has_value ? header.number(0, UINT16_MAX) : 0);
    if (sm::partition_of(given) != PKey{}) {
      return sm::partition_of(given);
    }
    if (const auto named = partitions_.find(header.key)) {
      return *named;
    }
    while (++last_assigned_ < raw(sm::kDefaultPartition)) {
      if (!partitions_.by_pkey.contains(PKey{last_assigned_})) {
        return PKey{last_assigned_};
      }
    }
    header.fail("no P_Key is left");
  }

  void read_header(std::string_view header, const Origin& origin) {
    const auto items = text::split(header, ',');
    Statement first = assignment_of(items.front(), origin);
    if (!first.has_value && !first.key.empty() && text::is_digit(first.key.front())) {
      first = {"", first.key, true, origin};
    }
    const std::string name = first.key;
    if (name.empty() && first.has_value) {
      first.key = "the P_Key";
    }
    define(name, key_for(first), origin);
    open_ = true;
    flags_ = {.group = {origin}};
    for (const std::string_view item : std::span(items).subspan(1)) {
      flags_.read(assignment_of(item, origin), false, warnings_);
    }
    partitions_.by_pkey.at(key_).sl = flags_.group.sl;
    if (flags_.ipoib) {
      // As in OpenSM, the broadcast group's scope is always the link.
      add_group({.group = flags_.group}, kBlankBroadcast, origin);
    }
  }

  void read_members(std::string_view list, const Origin& origin) {
    const auto items = text::split(list, ',');
    for (std::size_t index = 0; index < items.size(); ++index) {
      const Statement item = assignment_of(items[index], origin);
      if (item.key == "mgid") {
        return read_group(item, std::span(items).subspan(index + 1));
      }
      if (text::contains(items[index], ":")) {
        throw InputError(origin, fmt::format("the definition on line {} does not end with \";\"",
                                             flags_.group.origin.line));
      }
      if (item.key == kAllVirtualPorts) {
        warn(warnings_, origin, "ALL_VCAS adds no members, as this fabric has no virtual ports");
      } else if (!item.key.empty() && item.key != "NONE") {
        read_member(item);
      }
    }
  }

  void read_member(const Statement& item) {
    // In the order of MemberKind, after kPort.
    constexpr std::array<std::string_view, 5> kWords{"SELF", "ALL", "ALL_CAS", "ALL_SWITCHES",
                                                     "ALL_ROUTERS"};
    sm::PartitionMember member{.origin = item.origin, .at_index0 = flags_.at_index0};
    if (const auto* const word = std::ranges::find(kWords, completed(item.key, kWords));
        word != kWords.end()) {
      member.kind = static_cast<MemberKind>(word - kWords.begin() + 1);
    } else if (const auto guid = text::parse_c_number(item.key); guid > 0U) {
      member.guid = Guid{*guid};
    } else {
      throw InputError(item.origin,
                       fmt::format("expected a port's GUID, SELF, ALL, ALL_CAS, ALL_SWITCHES or "
                                   "ALL_ROUTERS, not {}{}",
                                   text::quote(item.key), text::suggestion(item.key, kWords)));
    }
    if (member.kind > MemberKind::kManager && ++wide_entries_ > kMaxWideEntries) {
      item.fail(fmt::format("a file may have ALL and its like at most {} times", kMaxWideEntries));
    }
    member.full = item.has_value ? means_full(item) : flags_.full;
    partitions_.entries.push_back({key_, std::move(member)});
  }

  void read_group(const Statement& item, std::span<const std::string_view> rest) {
    std::array<std::uint8_t, 16> bytes{};
    const bool is_address = inet_pton(AF_INET6, item.value.c_str(), bytes.data()) == 1;
    const Gid mgid = wire::GidField{0}.get(bytes);
    if (!is_address || !mgid.is_multicast()) {
      item.fail("expected a multicast GID such as ff12::1, not " + text::quote(item.value));
    }
    PartitionFlags flags = flags_;
    flags.group.traffic_class = 0;  // OpenSM hands down all but this
    for (const std::string_view flag : rest) {
      flags.read(assignment_of(flag, item.origin), true, warnings_);
    }
    const auto own_key = static_cast<PKey>(mgid.prefix >> kMgidPKeyShift);
    if (is_ip(mgid) &&
        ((own_key != PKey{} && own_key != sm::as_full(key_)) ||
         flags.group.mtu != flags_.group.mtu || flags.group.rate != flags_.group.rate)) {
      return warn(warnings_, item.origin,
                  "this IP group is not created, since its P_Key, MTU or rate is not its "
                  "partition's");
    }
    add_group(flags, mgid, item.origin);
  }

  static bool is_ip(Gid mgid) {
    const auto signature = static_cast<std::uint16_t>(mgid.prefix >> 32);
    return signature == 0x401B || signature == 0x601B;
  }

  void add_group(PartitionFlags flags, Gid mgid, const Origin& origin) {
    constexpr unsigned kLinkLocal = 2;
    sm::PartitionGroup& group = flags.group;
    group.origin = origin;
    if (is_ip(mgid)) {
      mgid.prefix |= std::uint64_t{raw(sm::as_full(key_))} << kMgidPKeyShift;
      group.qkey = group.qkey != 0 ? group.qkey : sm::kGroupQKey;
    }
    for (const std::uint64_t scope : flags.scopes.empty() ? std::set{kLinkLocal} : flags.scopes) {
      group.mgid = {(mgid.prefix & ~(0xFULL << kMgidScopeShift)) | scope << kMgidScopeShift,
                    mgid.guid};
      const Gid broadcast{(group.mgid.prefix & kScopeAndPKey) | kBlankBroadcast.prefix,
                          kBlankBroadcast.guid};
      if (is_ip(mgid) && group.mgid != broadcast && !mgids_.contains(broadcast)) {
        warn(warnings_, origin,
             "this IP group is not created, since its partition has no broadcast group of its "
             "scope yet; the flag ipoib makes one");
      } else if (mgids_.insert(group.mgid).second) {
        partitions_.by_pkey.at(key_).groups.push_back(group);
      }
    }
  }

  sm::Partitions partitions_;
  Warnings& warnings_;
  std::set<Gid> mgids_;
  // Of the latest definition.
  bool open_ = false;
  PKey key_{};
  PartitionFlags flags_;
  std::uint16_t last_assigned_ = 0;
  std::size_t wide_entries_ = 0;
};

}  // namespace

sm::Partitions read_partitions(const TextFile& file, Warnings& warnings) {
  PartitionsReader reader(file, warnings);
  for (const TextFile::Line& line : file.lines()) {
    reader.read(line.text, file.origin(line));
  }
  return reader.finish();
}

std::string without_virtual_ports(std::string content) {
  constexpr std::string_view kSeparators = " \t\n:,;=#";
  for (std::size_t at = content.find(kAllVirtualPorts, 1); at != std::string::npos;
       at = content.find(kAllVirtualPorts, at + 1)) {
    const std::size_t end = at + kAllVirtualPorts.size();
    if (text::contains(kSeparators, {&content[at - 1], 1}) &&
        (end == content.size() || text::contains(kSeparators, {&content[end], 1}))) {
      content.replace(at, kAllVirtualPorts.size(), "    NONE");
    }
  }
  return content;
}

}  // namespace verbena::qos
