// What the far end of a queue pair may send, over InfiniBand and over iWARP.

#include <deque>

#include "bench.hpp"
#include "verbena/host/driver/iwarp/mpa_connection.hpp"
#include "verbena/rtl_models/blocks/crc32c/crc32c_model.hpp"
#include "verbena/rtl_models/nic/iwarp/mpa.hpp"
#include "verbena/rtl_models/sim/parse.hpp"
#include "verbena/rtl_models/sim/serialize.hpp"

namespace verbena::fuzz {
namespace {

// It has one region, receives without end, and a request of each kind. It moves no bytes, and
// checks that the transport stays within the buffers.
struct BusyHost final : chip::IdleQueuePairHost {
  static constexpr MemoryKey kKey{7};
  static constexpr std::uint32_t kRegionBytes = 1 << 14;
  static constexpr std::uint32_t kMessageBytes = 600;

  std::optional<chip::SendWork> next_send() override {
    if (requests.empty()) {
      return std::nullopt;
    }
    const WorkOpcode opcode = requests.back();
    requests.pop_back();
    const std::uint32_t length = opcode == WorkOpcode::kFetchAndAdd ? 8 : kMessageBytes;
    return chip::SendWork{.opcode = opcode, .length = length, .segments = {{0, length, kKey}}};
  }
  std::optional<chip::ReceiveWork> next_receive() override {
    // A QP in error flushes all that there are.
    return receives-- > 0
               ? std::optional(chip::ReceiveWork{0, kMessageBytes, {{0, kMessageBytes, kKey}}})
               : std::nullopt;
  }
  bool gather(const chip::SendWork& work, std::uint32_t offset, wire::Bytes data) override {
    require(offset + data.size() <= work.length, "a gather stays within its request");
    return true;
  }
  bool scatter(std::span<const chip::Segment> to, std::uint32_t offset,
               wire::ConstBytes data) override {
    require(offset + data.size() <= to.front().length, "a scatter stays within its buffer");
    return true;
  }
  bool permits(const chip::Segment& range, Access /*access*/) override {
    return range.key == kKey && range.address <= kRegionBytes &&
           range.length <= kRegionBytes - range.address;
  }
  bool read(MemoryKey key, std::uint64_t address, wire::Bytes data, Access access) override {
    return permits({address, static_cast<std::uint32_t>(data.size()), key}, access);
  }
  bool write(MemoryKey key, std::uint64_t address, wire::ConstBytes data, Access access,
             bool /*ends_request*/) override {
    return permits({address, static_cast<std::uint32_t>(data.size()), key}, access);
  }

  std::vector<WorkOpcode> requests;  // the last goes first
  int receives = 4;
};

// Chips pass packets as fields. Here a BTH is followed by every other header, and then the payload.
void fill_packet(sim::Packet& packet, wire::ConstBytes bytes) {
  using namespace wire;
  constexpr unsigned kAllHeaders = bth::kBytes + aeth::kBytes + deth::kBytes + reth::kBytes;
  std::array<std::uint8_t, kAllHeaders> headers{};
  const std::size_t known = std::min(bytes.size(), headers.size());
  std::ranges::copy(bytes.first(known), headers.begin());
  const ConstBytes ack = ConstBytes(headers).subspan(bth::kBytes);
  const ConstBytes datagram = ack.subspan(aeth::kBytes);
  const ConstBytes remote = datagram.subspan(deth::kBytes);
  packet.opcode = bth::kOpcode.get(headers);
  packet.solicited = bth::kSolicited.get(headers);
  packet.global = bth::kMigrated.get(headers);
  packet.pkey = bth::kPKey.get(headers);
  packet.marks = static_cast<std::uint8_t>(bth::kCongestion.get(headers));
  packet.destination_qp = bth::kDestinationQp.get(headers);
  packet.ack_request = bth::kAckRequest.get(headers);
  packet.psn = bth::kPsn.get(headers);
  packet.syndrome = aeth::kSyndrome.get(ack);
  packet.immediate_or_msn = aeth::kMsn.get(ack);
  packet.qkey = deth::kQKey.get(datagram);
  packet.source_qp = deth::kSourceQp.get(datagram);
  packet.address = reth::kAddress.get(remote);
  packet.rkey = reth::kKey.get(remote);
  packet.dma_length = reth::kLength.get(remote);
  const ConstBytes payload = bytes.subspan(known);
  packet.payload = std::make_shared<std::uint8_t[]>(payload.size());
  std::ranges::copy(payload, packet.payload.get());
  packet.set_payload_size(static_cast<std::uint32_t>(payload.size()));
}

struct IwarpResponder final : driver::MpaConnection::Observer {
  void requested(driver::MpaConnection& connection, wire::ConstBytes /*data*/) override {
    connection.accept({binding});
  }
  void established(driver::MpaConnection& /*mpa*/, wire::ConstBytes /*data*/) override {}
  void ended(driver::MpaConnection& /*mpa*/, int /*error*/, wire::ConstBytes /*data*/) override {}

  BusyHost host;
  driver::RdmaBinding binding{.outbound_reads = 2, .inbound_reads = 2};
  std::unique_ptr<driver::MpaConnection> mpa;
};

// A plain socket on the first host, and a listener for iWARP on the second.
struct IwarpPair final : Subnet, driver::Socket::Handler {
  static constexpr TcpPort kService{7174};

  IwarpPair() {
    const auto answer = [this](driver::SocketPtr socket) {
      responders.back().mpa = std::make_unique<driver::MpaConnection>(
          session.hosts().driver(host(1)), responders.back(), std::move(socket));
    };
    listener = offload(1).listen(kService, {answer}, driver::MpaConnection::socket_options());
    run(milliseconds(1));
  }
  driver::OffloadDriver& offload(unsigned number) {
    return *driver::OffloadDriver::of(session.hosts().driver(host(number)));
  }

  void connected(driver::Socket& /*socket*/) override { is_open = true; }
  void received(driver::Socket& /*socket*/, wire::ConstBytes /*data*/) override {}
  void peer_closed(driver::Socket& /*socket*/) override {}
  void closed(driver::Socket& /*socket*/, OffloadStatus /*status*/) override { is_open = false; }

  std::deque<IwarpResponder> responders;
  std::unique_ptr<driver::Listener> listener;
  bool is_open = false;
};

}  // namespace

// Each piece is a byte that chooses a pause, and a packet. It
// leaves the switch for a host with an RC, a UC and a UD queue pair.
void infiniband(std::string_view input) {
  constexpr std::array kTypes{QpType::kRc, QpType::kUc, QpType::kUd};
  constexpr std::uint32_t kFirst = raw(chip::QueuePairs::kFirstQp);
  auto& subnet = bench_for<Subnet>(1000);
  chip::QueuePairs& nic = subnet.platform.nic(subnet.host(1)).queue_pairs();
  std::array<BusyHost, kTypes.size()> hosts;
  hosts[0].requests = {WorkOpcode::kFetchAndAdd, WorkOpcode::kRead, WorkOpcode::kSend};
  QpContext context{.access = 0xF,
                    .mtu = Mtu::k256,
                    .timeout = 8,
                    .retries = 2,
                    .rnr_retries = 2,
                    .max_reads_out = 2,
                    .max_reads_in = 2};
  context.path.dlid = subnet.lid(0);
  context.peer = Qpn{kFirst};
  for (std::uint32_t i = 0; i < kTypes.size(); ++i) {
    nic.create(Qpn{kFirst + i}, kTypes[i], hosts[i]);
    for (const QpState state : {QpState::kInit, QpState::kRtr, QpState::kRts}) {
      context.state = state;
      nic.modify(Qpn{kFirst + i}, context);
    }
  }
  nic.ring_doorbell(Qpn{kFirst});
  subnet.run(microseconds(5));

  sim::PacketPool& pool = subnet.platform.packets();
  for (std::string_view piece : pieces_of(input)) {
    const std::uint8_t choice = take_byte(piece);
    sim::Packet& packet = pool.take();
    fill_packet(packet, octets(piece.substr(0, bytes_of(Mtu::k4096))));
    packet.slid = subnet.lid(0);
    packet.dlid = subnet.lid(1);
    packet.is_data = packet.carries_data();
    packet.tag = kNoTag;
    const std::vector<std::uint8_t> frame = sim::serialize(packet);
    sim::Packet parsed;
    require(sim::parse(frame, parsed) && sim::serialize(parsed) == frame,
            "a frame parses as it was sent");
    // Any other bytes are refused, or parsed within their bounds.
    static_cast<void>(sim::parse(octets(piece), parsed));
    const formats::PortRef last = subnet.platform.peer({subnet.host(1), Subnet::kPort}).value();
    subnet.platform.chip(last.node).port(last.port).egress().send(packet, Subnet::kPort);
    subnet.run(pause_of(choice / 2));
  }
  subnet.run(microseconds(20));
  for (std::uint32_t i = 0; i < kTypes.size(); ++i) {
    nic.destroy(Qpn{kFirst + i});
  }
  subnet.run(milliseconds(1));
  require(pool.count_data_packets() == 0, "each packet is delivered or dropped");
}

// The first piece is an MPA request. Each other is a byte that says whether to frame it, and a
// ULPDU.
void iwarp(std::string_view input) {
  auto& pair = bench_for<IwarpPair>(500);
  const auto number =
      static_cast<std::uint32_t>(raw(chip::QueuePairs::kFirstQp) + pair.responders.size());
  IwarpResponder& responder = pair.responders.emplace_back();
  responder.binding.qp = ContextNumber{number};
  responder.host.requests = {WorkOpcode::kRead, WorkOpcode::kSend};
  chip::QueuePairs& nic = pair.platform.nic(pair.host(1)).queue_pairs();
  nic.create(Qpn{number}, QpType::kIwarp, responder.host);
  pair.is_open = false;
  driver::SocketPtr socket =
      pair.offload(0).connect(pair.offload(1).address(), IwarpPair::kService, pair);
  pair.run(milliseconds(1));
  require(pair.is_open, "earlier connections leave the listener working");

  blocks::Crc32cModel crc;
  chip::MpaFramer framer{&crc, false, 0};
  bool is_request = true;
  for (std::string_view piece : pieces_of(input)) {
    std::vector<std::uint8_t> bytes;
    if (std::exchange(is_request, false) || take_byte(piece) % 2 != 0) {
      bytes.assign(piece.begin(), piece.end());
    } else {
      framer.frame(octets(piece), {}, bytes);
    }
    if (pair.is_open) {
      socket->send(bytes);
    }
    pair.run(microseconds(200));
    nic.ring_doorbell(Qpn{number});
  }
  socket.reset();
  responder.mpa.reset();
  pair.run(milliseconds(1));
  nic.destroy(Qpn{number});
}

}  // namespace verbena::fuzz
