#pragma once

#include <boost/test/unit_test.hpp>
#include <random>
#include <set>

#include "verbena/rtl_models/nic/tcp/tcp_engine.hpp"
#include "verbena/rtl_models/nic/tcp/uplink/ethernet_uplink.hpp"
#include "verbena/rtl_models/nic/tcp/uplink/impaired_uplink.hpp"

namespace verbena::offload::test {

using Data = std::vector<std::uint8_t>;
using Settings = std::vector<std::pair<tcb::Field, std::uint32_t>>;

// Of a packet of 1,500 bytes with timestamps.
inline constexpr std::uint32_t kMss = 1448;
inline constexpr Picoseconds kOneWay = microseconds(20);
// Long enough for a few round trips, and shorter than any timeout.
inline constexpr Picoseconds kMoment = microseconds(150);

Data random_data(std::size_t size, std::uint64_t seed = 0);

// A segment that has left. Its payload is gone.
struct Sent : TcpSegment {
  Picoseconds time;
  std::uint32_t bytes = 0;
};

// An engine, and a host that follows its latest connection.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): it is final
class End final : TcpEngine::Owner, Uplink::Client {
 public:
  End(sim::Calendar& calendar, Ipv4Address own, const Impairments& impairments, std::uint64_t seed);

  void plug(End& other);
  // Claims a TCB with the usual options, and then `settings`.
  Tid claim(const FourTuple& tuple, const Settings& settings);
  void follow(Tid connection);

  Tcb block() const { return tcp.read(tid); }
  tcb::State state() const { return block().state(); }
  void set(tcb::Field field, std::uint32_t value) { tcp.update(tid, field.becomes(value)); }
  void send(const Data& data, Boundary boundary = Boundary::kPush);
  // Takes all that is on the card, and returns its credits.
  void read();
  // A segment that this end could send next, and the way to make one arrive here.
  TcpSegment next_segment() const;
  void inject(const TcpSegment& segment);
  std::vector<Sent> sent_data() const;

 private:
  void syn_arrived(Tid child, LinkAddress from, const TcpSegment& syn) override;
  void established(Tid which, Sequence send_start, Sequence receive_start) override;
  void data_arrived(Tid which) override;
  void data_acknowledged(Tid which, std::uint32_t bytes) override;
  void peer_closed(Tid which) override;
  void close_acknowledged(Tid which) override;
  void failed(Tid which, OffloadStatus status, bool was_established) override;
  void packet_arrived(LinkAddress from, EtherType type, wire::ConstBytes packet,
                      Picoseconds latency) override;
  void room_returned(Uplink::Lane lane) override { tcp.room_returned(lane); }

  sim::Calendar& calendar_;
  EthernetUplink port_;
  ImpairedUplink uplink_;
  std::unique_ptr<blocks::TcbMemory> tcbs_;

 public:
  const Ipv4Address address;
  TcpEngine tcp;
  Tid tid{};
  std::optional<std::uint32_t> passive_iss;
  std::set<tcb::State> states_seen;
  std::size_t connections_made = 0;

  // All of these start afresh with each connection.
  struct Log {
    std::function<bool(const Sent&)> loses = [](const Sent&) { return false; };
    bool reading = true;
    std::vector<Sent> sent;
    Sequence send_start;
    Data received;
    unsigned deliveries = 0;
    std::size_t acknowledged = 0;
    bool peer_closed = false;
    bool close_acknowledged = false;
    OffloadStatus failure = OffloadStatus::kNone;
  } log;
};

// Two engines on one cable.
struct Pair {
  explicit Pair(const Impairments& impairments = {.delay = kOneWay}, std::uint64_t seed = 0);

  void run(Picoseconds length = kMoment) { calendar.run_until(calendar.now() + length); }
  // Each call uses a new port. `a` is the active end.
  void start_connecting(const Settings& of_a = {}, const Settings& of_b = {});
  void connect(const Settings& of_a = {}, const Settings& of_b = {});

  sim::Calendar calendar;
  End a;
  End b;
  std::uint16_t port = 1000;
};

// Loses the first copy of each of these data segments, counted from 0.
std::function<bool(const Sent&)> losing(const End& sender, const std::set<std::uint32_t>& segments);

}  // namespace verbena::offload::test
