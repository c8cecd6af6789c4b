#include "verbena/cosim/replay/recorded_outputs.hpp"

#include <fmt/core.h>
#include <rdma/ib_user_mad.h>

#include <algorithm>
#include <array>

#include "verbena/firmware/wire/mad.hpp"
#include "verbena/host/bridge/sysfs_folder.hpp"
#include "verbena/host/driver/pci/function_abi.hpp"
#include "verbena/host/driver/sysfs.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::recording {
namespace {

using bridge::Kind;
using bridge::MemoryRange;
using formats::NodeIndex;
using wire::MadClass;

constexpr std::size_t kPrefixBytes = sizeof(bridge::Header);
static_assert(sizeof(MemoryRange) == kPrefixBytes);
constexpr std::size_t kMadOffset = kPrefixBytes + sizeof(ib_user_mad_hdr);

// With zeros for what a damaged entry lacks.
template <class Structure>
Structure structure_at(const Entry& entry, std::size_t offset = 0) {
  Structure structure{};
  if (offset < entry.body.size()) {
    entry.body.copy(reinterpret_cast<char*>(&structure), sizeof structure, offset);
  }
  return structure;
}

bool is_data(const Entry& entry) {
  return entry.kind == EntryKind::kSent && structure_at<bridge::Header>(entry).kind == Kind::kData;
}

// The record of a lent function, which is shorter than any MAD's.
bool is_notice(const Entry& entry) {
  return is_data(entry) && entry.body.size() == kPrefixBytes + sizeof(function_abi::Notice);
}

bool is_mad(const Entry& entry) {
  return is_data(entry) && !is_notice(entry);
}

std::string describe_notice(const function_abi::Notice& notice) {
  if (notice.kind == function_abi::NoticeKind::kInterrupt) {
    return fmt::format("an interrupt on vector {}", notice.number);
  }
  return notice.kind == function_abi::NoticeKind::kChipReset
             ? "the report of a chip's reset"
             : fmt::format("the report of a refused DMA at {:#x}", notice.iova);
}

std::string attribute_name(MadClass mad_class, unsigned id) {
  struct Name {
    MadClass mad_class;
    unsigned id;
    const char* name;
  };
  constexpr MadClass kSmp = MadClass::kLidRouted;
  constexpr MadClass kSa = MadClass::kSubnetAdministration;
  constexpr MadClass kPma = MadClass::kPerformance;
  constexpr auto kNames = std::to_array<Name>({{kSmp, 0x02, "Notice"},
                                               {kSmp, 0x10, "NodeDescription"},
                                               {kSmp, 0x11, "NodeInfo"},
                                               {kSmp, 0x12, "SwitchInfo"},
                                               {kSmp, 0x14, "GUIDInfo"},
                                               {kSmp, 0x15, "PortInfo"},
                                               {kSmp, 0x16, "P_KeyTable"},
                                               {kSmp, 0x17, "SLtoVLMappingTable"},
                                               {kSmp, 0x18, "VLArbitrationTable"},
                                               {kSmp, 0x19, "LinearForwardingTable"},
                                               {kSmp, 0x1B, "MulticastForwardingTable"},
                                               {kSmp, 0x20, "SMInfo"},
                                               {kSa, 0x11, "NodeRecord"},
                                               {kSa, 0x35, "PathRecord"},
                                               {kSa, 0x38, "MCMemberRecord"},
                                               {kPma, 0x01, "ClassPortInfo"},
                                               {kPma, 0x12, "PortCounters"},
                                               {kPma, 0x1D, "PortCountersExtended"}});
  for (const Name& known : kNames) {
    if (known.id == id && known.mad_class == (is_subnet_management(mad_class) ? kSmp : mad_class)) {
      return fmt::format("{} (attribute {:#06x})", known.name, id);
    }
  }
  return fmt::format("attribute {:#06x} of class {:#04x}", id, raw(mad_class));
}

// By the cables of the topology.
std::optional<NodeIndex> end_of_route(const wire::Mad& mad, const formats::Topology& topology,
                                      NodeIndex node) {
  const unsigned hops = std::min<unsigned>(wire::smp::kHopCount.get(mad), wire::smp::kMaxHops);
  for (unsigned hop = 1; hop <= hops; ++hop) {
    const PortNumber port = wire::smp::kInitialPath[hop].get(mad);
    if (raw(port) > topology[node].port_count() || !topology[{node, port}].peer) {
      return std::nullopt;
    }
    node = topology[{node, port}].peer->node;
  }
  return node;
}

std::string describe_mad(const Entry& entry, const formats::Topology& topology,
                         std::optional<NodeIndex> host) {
  const auto header = structure_at<ib_user_mad_hdr>(entry, kPrefixBytes);
  const auto mad = structure_at<wire::Mad>(entry, kMadOffset);
  const MadClass mad_class = wire::mad::kClass.get(mad);
  const std::string what = fmt::format(
      "{}, modifier {:#x}", attribute_name(mad_class, raw(wire::mad::kAttribute.get(mad))),
      wire::mad::kModifier.get(mad));
  if (header.status != 0) {
    return "the timeout of a request for " + what;
  }
  const bool answers = is_response(wire::mad::kMethod.get(mad));
  std::string from = fmt::format("LID {}", be16toh(header.lid));
  if (mad_class == MadClass::kDirectedRoute) {
    const auto node = host && answers ? end_of_route(mad, topology, *host) : std::nullopt;
    from = node ? topology[*node].name : "a directed route";
  }
  return fmt::format("{} from {} with {}, status {:#x}", answers ? "a response" : "a request", from,
                     what, raw(wire::mad::kStatus.get(mad)));
}

// Empty if there is none. A file that is not in the recording is one that a later release has
// added.
std::string sysfs_difference(const Entry& recorded, const Entry& happened) {
  try {
    bridge::SysfsFiles now = bridge::decode_sysfs(happened.body);
    for (const auto& [path, content] : bridge::decode_sysfs(recorded.body)) {
      if (!now.contains(path)) {
        return fmt::format("the file {} is missing", text::quote('/' + path));
      }
      if (now[path] != content) {
        return fmt::format("/{} was {} and is {}", path, text::quote(text::trim(content)),
                           text::quote(text::trim(now[path])));
      }
    }
    return "";
  } catch (const bridge::BridgeError& damage) {
    return damage.what();
  }
}

}  // namespace

std::optional<Entry> sent(Client client, const bridge::Message& message) {
  if (message.kind == Kind::kSysfs || message.kind == Kind::kQpFailed) {
    return std::nullopt;
  }
  return Entry{.kind = EntryKind::kSent, .client = client, .body = encode(message)};
}

Entry dma_read(Client client, std::uint64_t address, std::size_t size) {
  return {.kind = EntryKind::kDmaRead,
          .client = client,
          .body = bridge::bytes_of_structure(MemoryRange{address, size})};
}

Entry dma_write(Client client, std::uint64_t address, wire::ConstBytes data) {
  Entry entry = dma_read(client, address, data.size());
  entry.kind = EntryKind::kDmaWrite;
  entry.body.append(reinterpret_cast<const char*>(data.data()), data.size());
  return entry;
}

// A device's name and number follow from the topology, so each is recorded as a host's only one.
Entry sysfs_seen(Client client, const driver::Driver& device) {
  const driver::NamedDevice named{driver::kDefaultDeviceName, &device};
  return {.kind = EntryKind::kSysfs,
          .client = client,
          .body = bridge::encode(driver::sysfs_files({&named, 1}))};
}

Entry frame_out(wire::ConstBytes frame) {
  return {.kind = EntryKind::kFrameOut, .body = {frame.begin(), frame.end()}};
}

std::string_view dma_data(const Entry& entry) {
  return std::string_view(entry.body).substr(std::min(entry.body.size(), kPrefixBytes));
}

bool correspond(const Entry& recorded, const Entry& happened) {
  if (recorded.kind != happened.kind || recorded.client != happened.client) {
    return false;
  }
  if (recorded.kind == EntryKind::kSysfs || recorded.kind == EntryKind::kFrameOut) {
    return true;
  }
  if (recorded.kind != EntryKind::kSent) {
    return recorded.body.compare(0, kPrefixBytes, happened.body, 0, kPrefixBytes) == 0;
  }
  if (is_notice(recorded) || is_notice(happened)) {
    return recorded.body == happened.body;
  }
  const auto was = structure_at<bridge::Header>(recorded);
  const auto is = structure_at<bridge::Header>(happened);
  const auto transaction = [](const Entry& entry) {
    const auto mad = structure_at<wire::Mad>(entry, kMadOffset);
    return std::pair(wire::mad::kClass.get(mad), wire::mad::kTransactionId.get(mad));
  };
  return was.kind == is.kind && was.call == is.call && was.file == is.file &&
         (was.kind != Kind::kData || transaction(recorded) == transaction(happened));
}

bool agree(const Entry& recorded, const Entry& happened) {
  return correspond(recorded, happened) &&
         (recorded.kind == EntryKind::kDmaRead || recorded.body == happened.body ||
          (recorded.kind == EntryKind::kSysfs && sysfs_difference(recorded, happened).empty()));
}

std::string describe(const Entry& output, const formats::Topology& topology,
                     std::optional<NodeIndex> host) {
  if (output.kind == EntryKind::kSysfs) {
    return "the device's sysfs files";
  }
  if (output.kind == EntryKind::kFrameOut) {
    return fmt::format("a frame of {} bytes to the TAP device", output.body.size());
  }
  if (output.kind != EntryKind::kSent) {
    const auto range = structure_at<MemoryRange>(output);
    return fmt::format("a DMA {} of {} bytes at {:#x}",
                       output.kind == EntryKind::kDmaRead ? "read" : "write", range.bytes,
                       range.address);
  }
  if (is_notice(output)) {
    return describe_notice(structure_at<function_abi::Notice>(output, kPrefixBytes));
  }
  if (is_mad(output)) {
    return describe_mad(output, topology, host);
  }
  const auto header = structure_at<bridge::Header>(output);
  if (header.kind == Kind::kReadable) {
    return fmt::format("descriptor {} {}", raw(header.file),
                       header.value != 0 ? "getting an event" : "running out of events");
  }
  return fmt::format("the end of call {} to the driver, with errno {}", raw(header.call),
                     header.value);
}

std::string first_difference(const Entry& recorded, const Entry& happened) {
  if (!correspond(recorded, happened)) {
    return "";
  }
  if (recorded.kind == EntryKind::kSysfs) {
    return sysfs_difference(recorded, happened);
  }
  const bool mad = is_mad(recorded);
  const std::size_t prefix = recorded.kind == EntryKind::kFrameOut ? 0 : kPrefixBytes;
  const auto content = [start = mad ? kMadOffset : prefix](const Entry& entry) {
    return std::string_view(entry.body).substr(std::min(entry.body.size(), start));
  };
  const std::string_view was = content(recorded);
  const std::string_view is = content(happened);
  const auto [old_byte, new_byte] = std::ranges::mismatch(was, is);
  if (old_byte == was.end() || new_byte == is.end()) {
    return was.size() == is.size()
               ? ""
               : fmt::format("it had {} bytes and has {}", was.size(), is.size());
  }
  const std::ptrdiff_t at = old_byte - was.begin();
  std::string where = mad ? "the MAD" : "the data";
  if (const std::ptrdiff_t inside = at - wire::smp::kDataOffset;
      mad && inside >= 0 && inside < wire::smp::kDataBytes &&
      is_subnet_management(wire::mad::kClass.get(structure_at<wire::Mad>(recorded, kMadOffset)))) {
    where += fmt::format(" (byte {} of the attribute)", inside);
  }
  return fmt::format("byte {} of {} was {:#04x} and is {:#04x}", at, where,
                     static_cast<std::uint8_t>(*old_byte), static_cast<std::uint8_t>(*new_byte));
}

}  // namespace verbena::recording
