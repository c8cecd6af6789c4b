#include "verbena/rtl_models/nic/tcp/segment.hpp"

#include <algorithm>
#include <cstring>

namespace verbena::offload {
namespace {

using wire::Bytes;
using wire::ConstBytes;
using wire::tcp::Option;
namespace ip = wire::ipv4;
namespace tcp = wire::tcp;

constexpr wire::Field<> kOptionWord{0, 32};

// The checksum of RFC 1071, which may be summed in either byte order and in wider words.
std::uint32_t internet_checksum(ConstBytes bytes, std::uint32_t pseudo_header = 0) {
  std::uint64_t sum = __builtin_bswap32(pseudo_header);
  std::size_t at = 0;
  for (std::uint64_t word = 0; at + sizeof word <= bytes.size(); at += sizeof word) {
    std::memcpy(&word, &bytes[at], sizeof word);
    sum += (word >> 32) + (word & UINT32_MAX);
  }
  for (; at < bytes.size(); ++at) {
    sum += std::uint64_t{bytes[at]} << at % 2 * 8;
  }
  while (sum > UINT16_MAX) {
    sum = (sum >> 16) + (sum & UINT16_MAX);
  }
  return __builtin_bswap16(static_cast<std::uint16_t>(~sum));
}

std::uint32_t tcp_checksum(const FourTuple& tuple, ConstBytes segment) {
  const auto halves = [](Ipv4Address address) {
    return (raw(address) >> 16) + (raw(address) & UINT16_MAX);
  };
  return internet_checksum(segment, halves(tuple.local_address) + halves(tuple.peer_address) +
                                        ip::kTcp + static_cast<std::uint32_t>(segment.size()));
}

// False if it has the wrong length.
bool read_option(Option kind, ConstBytes body, TcpSegment& segment) {
  if (kind == Option::kMss && body.size() == 2) {
    segment.mss = wire::Field<std::uint16_t>{0, 16}.get(body);
  } else if (kind == Option::kWindowScale && body.size() == 1) {
    segment.window_scale = body[0];
  } else if (kind == Option::kSackPermitted && body.empty()) {
    segment.sack_permitted = true;
  } else if (kind == Option::kTimestamps && body.size() == 8) {
    segment.timestamps = {kOptionWord[0].get(body), kOptionWord[1].get(body)};
  } else if (kind == Option::kSack) {
    segment.sack_blocks = static_cast<unsigned>(std::min(body.size() / 8, segment.sack.size()));
    for (unsigned i = 0; i < segment.sack_blocks; ++i) {
      segment.sack[i] = {{kOptionWord[2 * i].get(body)}, {kOptionWord[2 * i + 1].get(body)}};
    }
    return !body.empty() && body.size() % 8 == 0;
  } else {
    return kind > Option::kSackPermitted && kind != Option::kTimestamps;
  }
  return true;
}

bool read_options(ConstBytes options, TcpSegment& segment) {
  while (!options.empty() && Option{options[0]} != Option::kEnd) {
    std::size_t size = 1;
    if (const Option kind{options[0]}; kind != Option::kNone) {
      size = options.size() > 1 ? options[1] : 0;
      if (size < 2 || size > options.size() ||
          !read_option(kind, options.subspan(2, size - 2), segment)) {
        return false;
      }
    }
    options = options.subspan(size);
  }
  return true;
}

void append_options(const TcpSegment& segment, std::vector<std::uint8_t>& packet) {
  const auto word = [&](std::uint32_t value) {
    packet.resize(packet.size() + 4);
    kOptionWord.set(Bytes(packet).last(4), value);
  };
  // Each is padded to a word by options of no meaning.
  const auto padded = [&](Option kind, unsigned size) {
    word(0x0101'0000U | raw(kind) << 8 | size);
  };
  if (segment.mss) {
    word(raw(Option::kMss) << 24 | 4 << 16 | *segment.mss);
  }
  if (segment.window_scale) {
    word(0x0100'0300U | raw(Option::kWindowScale) << 16 | *segment.window_scale);
  }
  if (segment.sack_permitted) {
    padded(Option::kSackPermitted, 2);
  }
  if (segment.timestamps) {
    padded(Option::kTimestamps, 10);
    word(segment.timestamps->value);
    word(segment.timestamps->echo);
  }
  if (segment.sack_blocks > 0) {
    padded(Option::kSack, 2 + 8 * segment.sack_blocks);
    for (const TcpSegment::Block& block : std::span(segment.sack).first(segment.sack_blocks)) {
      word(block.start.value);
      word(block.end.value);
    }
  }
}

}  // namespace

std::optional<TcpSegment> parse_segment(ConstBytes packet) {
  if (packet.size() < kIpAndTcpBytes || ip::kVersion.get(packet) != 4 ||
      ip::kProtocol.get(packet) != ip::kTcp || ip::kMoreAndOffset.get(packet) != 0) {
    return std::nullopt;
  }
  const std::size_t ip_bytes = std::size_t{4} * ip::kHeaderWords.get(packet);
  const std::size_t total = ip::kTotalBytes.get(packet);
  if (ip_bytes < ip::kBytes || total < ip_bytes + tcp::kBytes || total > packet.size() ||
      internet_checksum(packet.first(ip_bytes)) != 0) {
    return std::nullopt;
  }
  const ConstBytes bytes = packet.subspan(ip_bytes, total - ip_bytes);
  const std::size_t header_bytes = std::size_t{4} * tcp::kHeaderWords.get(bytes);
  TcpSegment segment{.tuple = {ip::kDestination.get(packet), ip::kSource.get(packet),
                               tcp::kDestinationPort.get(bytes), tcp::kSourcePort.get(bytes)},
                     .sequence = {tcp::kSequence.get(bytes)},
                     .window = tcp::kWindow.get(bytes),
                     .dscp = static_cast<std::uint8_t>(ip::kDscp.get(packet)),
                     .syn = tcp::kSyn.get(bytes),
                     .fin = tcp::kFin.get(bytes),
                     .reset = tcp::kReset.get(bytes),
                     .push = tcp::kPush.get(bytes)};
  if (tcp_checksum(segment.tuple, bytes) != 0) {
    return std::nullopt;
  }
  if (tcp::kAck.get(bytes)) {
    segment.ack = Sequence{tcp::kAcknowledgement.get(bytes)};
  }
  if (header_bytes < tcp::kBytes || header_bytes > bytes.size()) {
    segment.malformed = true;
    return segment;
  }
  segment.malformed = !read_options(bytes.first(header_bytes).subspan(tcp::kBytes), segment);
  segment.payload = bytes.subspan(header_bytes);
  return segment;
}

void build_segment(const TcpSegment& segment, std::vector<std::uint8_t>& packet) {
  constexpr unsigned kTimeToLive = 64;
  packet.assign(kIpAndTcpBytes, 0);
  append_options(segment, packet);
  const auto header_words = static_cast<std::uint32_t>((packet.size() - ip::kBytes) / 4);
  packet.insert(packet.end(), segment.payload.begin(), segment.payload.end());

  ip::kVersion.set(packet, 4);
  ip::kHeaderWords.set(packet, ip::kBytes / 4);
  ip::kDscp.set(packet, segment.dscp);
  ip::kTotalBytes.set(packet, static_cast<std::uint32_t>(packet.size()));
  ip::kDontFragment.set(packet, true);
  ip::kTimeToLive.set(packet, kTimeToLive);
  ip::kProtocol.set(packet, ip::kTcp);
  ip::kSource.set(packet, segment.tuple.local_address);
  ip::kDestination.set(packet, segment.tuple.peer_address);
  ip::kChecksum.set(packet, internet_checksum(ConstBytes(packet).first(ip::kBytes)));

  const Bytes bytes = Bytes(packet).subspan(ip::kBytes);
  tcp::kSourcePort.set(bytes, segment.tuple.local_port);
  tcp::kDestinationPort.set(bytes, segment.tuple.peer_port);
  tcp::kSequence.set(bytes, segment.sequence.value);
  tcp::kAcknowledgement.set(bytes, segment.ack.value_or(Sequence{}).value);
  tcp::kHeaderWords.set(bytes, header_words);
  tcp::kAck.set(bytes, segment.ack.has_value());
  tcp::kPush.set(bytes, segment.push);
  tcp::kReset.set(bytes, segment.reset);
  tcp::kSyn.set(bytes, segment.syn);
  tcp::kFin.set(bytes, segment.fin);
  tcp::kWindow.set(bytes, segment.window);
  tcp::kChecksum.set(bytes, tcp_checksum(segment.tuple, bytes));
}

}  // namespace verbena::offload
