#include "tcp_pair.hpp"

#include "verbena/rtl_models/blocks/block_factory.hpp"

namespace verbena::offload::test {

Data random_data(std::size_t size, std::uint64_t seed) {
  Data data(size);
  std::ranges::generate(data, [random = std::mt19937_64(seed)]() mutable {
    return static_cast<std::uint8_t>(random());
  });
  return data;
}

End::End(sim::Calendar& calendar, Ipv4Address own, const Impairments& impairments,
         std::uint64_t seed)
    : calendar_(calendar),
      port_(calendar, 1500),
      uplink_(calendar, port_, impairments, seed, ImpairedUplink::Ways::kArriving),
      tcbs_(blocks::BlockFactory().tcb_memory()),
      address(own),
      tcp(calendar, *tcbs_, uplink_, *this, kFabricTiming, seed) {
  uplink_.set_client(*this);
  uplink_.configure({.address = address});
  tcp.set_address(address);
}

void End::plug(End& other) {
  tcp.set_next_hop({}, wire::ethernet::address_for(other.address));
  port_.set_far_end([this, &other](wire::ConstBytes frame) {
    Sent sent{parse_segment(frame.subspan(wire::ethernet::kBytes)).value(), calendar_.now()};
    sent.bytes = static_cast<std::uint32_t>(std::exchange(sent.payload, {}).size());
    log.sent.push_back(sent);
    states_seen.insert(state());
    if (!log.loses(sent)) {
      other.port_.frame_arriving(frame);
    }
  });
}

Tid End::claim(const FourTuple& tuple, const Settings& settings) {
  const TcpEngine::Claim claimed = tcp.claim(tuple);
  BOOST_REQUIRE(claimed.status == OffloadStatus::kNone);
  const Settings usual{{tcb::kTMaxseg, wire::tcp::mtu_index(1500)},
                       {tcb::kMaxRt, 15},
                       {tcb::kRcvWnd, 256 * 1024},
                       {tcb::kRcvScale, 3},
                       {tcb::kRecvScale, 1},
                       {tcb::kRecvTstmp, 1},
                       {tcb::kRecvSack, 1},
                       {tcb::kCctrlSel1, 1}};
  for (const Settings* list : {&usual, &settings}) {
    for (const auto& [field, value] : *list) {
      tcp.set_field(claimed.tid, field, value);
    }
  }
  return claimed.tid;
}

void End::follow(Tid connection) {
  tid = connection;
  log = {};
}

void End::send(const Data& data, Boundary boundary) {
  BOOST_REQUIRE(tcp.send(tid, data, boundary));
}

void End::read() {
  const std::uint32_t bytes = block().readable();
  log.received.resize(log.received.size() + bytes);
  tcp.take(tid, wire::Bytes(log.received).last(bytes));
  if (!block().has(tcb::kRxFlowControlDisable)) {
    tcp.return_credits(tid, bytes, false);
  }
}

TcpSegment End::next_segment() const {
  const Tcb now = block();
  return {.tuple = now.tuple(), .sequence = now.snd_max(), .ack = now.rcv_nxt(), .window = 1000};
}

void End::inject(const TcpSegment& segment) {
  Data packet;
  build_segment(segment, packet);
  tcp.receive(wire::ethernet::address_for(segment.tuple.local_address), packet);
}

std::vector<Sent> End::sent_data() const {
  std::vector<Sent> segments = log.sent;
  std::erase_if(segments, [](const Sent& sent) { return sent.bytes == 0; });
  return segments;
}

void End::syn_arrived(Tid child, LinkAddress /*from*/, const TcpSegment& /*syn*/) {
  tid = child;
  states_seen.insert(state());
  if (passive_iss) {
    tcp.set_field(tid, tcb::kTxMax, *passive_iss);
  }
  tcp.accept(tid);
}

void End::established(Tid which, Sequence send_start, Sequence /*receive_start*/) {
  ++connections_made;
  if (which == tid) {
    log.send_start = send_start;
  }
}

void End::data_arrived(Tid which) {
  if (which == tid && log.reading) {
    ++log.deliveries;
    read();
  }
}

void End::data_acknowledged(Tid which, std::uint32_t bytes) {
  log.acknowledged += which == tid ? bytes : 0;
}

void End::peer_closed(Tid which) {
  log.peer_closed = log.peer_closed || which == tid;
}

void End::close_acknowledged(Tid which) {
  log.close_acknowledged = log.close_acknowledged || which == tid;
}

void End::failed(Tid which, OffloadStatus status, bool /*was_established*/) {
  if (which == tid) {
    log.failure = status;
  }
}

void End::packet_arrived(LinkAddress from, EtherType /*type*/, wire::ConstBytes packet,
                         Picoseconds /*latency*/) {
  tcp.receive(from, packet);
  states_seen.insert(state());
}

Pair::Pair(const Impairments& impairments, std::uint64_t seed)
    : a(calendar, Ipv4Address{0x0A00'0001}, impairments, 2 * seed),
      b(calendar, Ipv4Address{0x0A00'0002}, impairments, 2 * seed + 1) {
  a.plug(b);
  b.plug(a);
}

void Pair::start_connecting(const Settings& of_a, const Settings& of_b) {
  const TcpPort next{++port};
  b.follow(b.claim({.local_address = b.address, .local_port = next}, of_b));
  b.tcp.listen(b.tid);
  a.follow(a.claim({a.address, b.address, TcpPort{50000}, next}, of_a));
  a.tcp.connect(a.tid);
}

void Pair::connect(const Settings& of_a, const Settings& of_b) {
  start_connecting(of_a, of_b);
  for (int wait = 0; wait < 100'000 && b.state() != tcb::State::kEstablished; ++wait) {
    run();
  }
  BOOST_REQUIRE(a.state() == tcb::State::kEstablished && b.state() == tcb::State::kEstablished);
  a.log.sent.clear();
  b.log.sent.clear();
}

std::function<bool(const Sent&)> losing(const End& sender,
                                        const std::set<std::uint32_t>& segments) {
  return [start = sender.block().tx_max(), left = segments](const Sent& sent) mutable {
    return sent.bytes > 0 && left.erase((sent.sequence - start) / kMss) > 0;
  };
}

}  // namespace verbena::offload::test
