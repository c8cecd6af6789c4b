// The host's driver against the card, across a switch.

#include "verbena/host/driver/offload/socket.hpp"

#include <random>

#include "fabric.hpp"
#include "support/seeds.hpp"
#include "verbena/cosim/platform/faults.hpp"
#include "verbena/firmware/regs/tcb.hpp"
#include "verbena/rtl_models/nic/tcp/card/card.hpp"

namespace verbena::platform {
namespace {

using driver::OffloadDriver;
using driver::Socket;
using driver::SocketOptions;
using driver::SocketPtr;
using Data = std::vector<std::uint8_t>;

constexpr TcpPort kPort{7};

struct Memory final : HostMemory {
  static constexpr std::uint64_t kBase = 0x7F00'0000'0000;

  bool read(std::uint64_t /*address*/, wire::Bytes /*data*/) override { return false; }
  bool write(std::uint64_t address, wire::ConstBytes data, Purpose /*purpose*/) override {
    const bool fits = address >= kBase && address - kBase + data.size() <= bytes.size();
    if (fits) {
      std::ranges::copy(data, &bytes[address - kBase]);
    }
    return fits;
  }

  Data bytes = Data(1 << 20);
};

// It keeps all that it hears.
struct End final : Socket::Handler {
  bool post(std::uint32_t offset, std::uint32_t bytes, bool ends_at_push = false) {
    const bool taken = socket->post_buffer({memory, Memory::kBase + offset, bytes, ends_at_push});
    if (taken) {
      posted.push_back(offset);
    }
    return taken;
  }

  void connected(Socket& /*socket*/) override { is_connected = true; }
  void received(Socket& from, wire::ConstBytes data) override {
    stream.insert(stream.end(), data.begin(), data.end());
    copied += data.size();
    from.return_credits(static_cast<std::uint32_t>(data.size()));
  }
  void buffer_returned(Socket& /*socket*/, std::uint32_t bytes) override {
    const auto start = memory->bytes.begin() + posted.at(0);
    stream.insert(stream.end(), start, start + bytes);
    posted.pop_front();
    fills.push_back(bytes);
  }
  void peer_closed(Socket& /*socket*/) override { size_at_fin = stream.size(); }
  void closed(Socket& /*socket*/, OffloadStatus how) override {
    BOOST_TEST(!status.has_value());
    status = how;
  }

  SocketPtr socket;
  std::shared_ptr<Memory> memory = std::make_shared<Memory>();
  std::deque<std::uint32_t> posted;
  std::vector<std::uint32_t> fills;
  Data stream;
  std::size_t copied = 0;
  bool is_connected = false;
  std::optional<std::size_t> size_at_fin;
  std::optional<OffloadStatus> status;
};

// Host 2 connects, and host 3 listens.
struct TwoHosts : Star {
  explicit TwoHosts(const std::vector<std::string>& overrides = {}) : Star(overrides) {
    manager.bring_up();
  }

  OffloadDriver& driver(std::uint8_t number) {
    return *OffloadDriver::of(hosts.driver(host(number).node));
  }
  std::size_t tcbs_in_use(std::uint8_t number) {
    return platform.nic(host(number).node).card().tcp().in_use().size();
  }

  template <class Condition>
  void run_until(Condition condition) {
    const Picoseconds limit = platform.calendar().now() + milliseconds(20'000);
    for (Picoseconds step = microseconds(1); !condition(); step += microseconds(1)) {
      BOOST_REQUIRE(platform.calendar().now() < limit);
      run(step);
    }
  }

  void listen_with(std::function<void(SocketPtr)> offered, const SocketOptions& options = {}) {
    listening.reset();
    listener = driver(3).listen(
        kPort, {std::move(offered), [this](OffloadStatus status) { listening = status; }}, options);
    run_until([&] { return listening.has_value(); });
    BOOST_REQUIRE(listening == OffloadStatus::kNone);
  }

  void dial(End& end, const SocketOptions& options = {}, TcpPort local_port = {}) {
    end.socket = driver(2).connect(driver(3).address(), kPort, end, options, local_port);
  }

  OffloadStatus failure_of(End& end) {
    run_until([&] { return end.status.has_value(); });
    return *end.status;
  }

  void join(const SocketOptions& server_options = {}, const SocketOptions& client_options = {}) {
    for (End* end : {&client, &server}) {
      end->is_connected = false;
      end->status.reset();
    }
    listen_with(
        [this](SocketPtr socket) {
          server.socket = std::move(socket);
          server.socket->accept(server);
        },
        server_options);
    dial(client, client_options);
    run_until([&] { return client.is_connected && server.is_connected; });
    listener.reset();
  }

  End client;
  End server;
  std::unique_ptr<driver::Listener> listener;
  std::optional<OffloadStatus> listening;
};

Data random_data(std::mt19937& random, std::size_t size) {
  Data data(size);
  std::ranges::generate(data, [&] { return static_cast<std::uint8_t>(random()); });
  return data;
}

// However buffers are posted, cancelled and bypassed, the receiver gets the stream that was sent.
void placement_keeps_the_stream(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](std::uint32_t limit) {
    return static_cast<std::uint32_t>(random() % limit);
  };
  TwoHosts hosts(seed % 2 == 0
                     ? std::vector<std::string>{}
                     : std::vector<std::string>{"offload.loss=0.02", "offload.reorder=0.05"});
  hosts.join({.receive_buffer = 4096U << below(7), .placement = true});
  End& server = hosts.server;
  Data sent;
  unsigned posts = 0;
  const auto post = [&] {
    if (server.post(posts % 2 * 300'000 + below(9000), 1 + below(1U << below(18)), below(2) == 0)) {
      ++posts;
    }
  };
  for (unsigned step = 0; step < 1500; ++step) {
    if (const unsigned choice = below(20); choice < 4) {
      const Data piece = random_data(random, 1 + below(1U << below(16)));
      BOOST_REQUIRE(hosts.client.socket->send(piece));
      sent.insert(sent.end(), piece.begin(), piece.end());
    } else if (choice < 17) {
      post();
    } else if (choice < 19) {
      server.socket->cancel_buffers();
    } else {
      server.socket->set_placement(below(4) != 0);
    }
    hosts.run(nanoseconds(1 << below(19)));
  }
  hosts.client.socket->close();
  server.socket->close();
  hosts.run_until([&] { return post(), server.status && hosts.client.status; });
  BOOST_TEST((server.stream == sent));
  BOOST_TEST((server.size_at_fin == sent.size()));
  BOOST_TEST((server.copied > 0 && server.copied < sent.size()));
  BOOST_TEST(server.fills.size() == posts);
  BOOST_TEST(
      (server.status == OffloadStatus::kNone && hosts.client.status == OffloadStatus::kNone));
}

// Whenever either user loses interest, both cards end with no TCB in use.
void sockets_may_go_at_any_time(unsigned seed) {
  std::mt19937 random(seed);
  TwoHosts hosts;
  std::deque<End> ends;
  hosts.listen_with([&](SocketPtr socket) { ends.emplace_back().socket = std::move(socket); },
                    {.placement = seed % 2 == 1});
  for (unsigned step = 0; step < 1500; ++step) {
    if (step % 25 == 0) {
      hosts.dial(ends.emplace_back());
    }
    End& end = ends[ends.size() - 1 - random() % std::min<std::size_t>(ends.size(), 4)];
    if (const auto choice = random() % 24; !end.socket || choice == 0) {
      end.socket.reset();
    } else if (choice == 1) {
      end.socket->abort();
    } else if (choice < 5) {
      end.socket->close();
    } else if (choice < 8) {
      end.post(0, 3000);
    } else if (choice < 12) {
      end.socket->send(Data(random() % 9000));
    } else if (end.socket->tuple().local_port == kPort && !end.status) {
      end.socket->accept(end);
    }
    hosts.run(nanoseconds(1 << random() % 15));
  }
  BOOST_TEST(std::ranges::count_if(ends, &End::is_connected) > 10);
  hosts.listener.reset();
  ends.clear();
  hosts.run_until([&] { return hosts.tcbs_in_use(2) + hosts.tcbs_in_use(3) == 0; });
}

}  // namespace

VERBENA_SEEDED_CASES(placement_keeps_the_stream, 6)
VERBENA_SEEDED_CASES(sockets_may_go_at_any_time, 6)

BOOST_FIXTURE_TEST_CASE(placed_data_does_not_come_as_rx_data, TwoHosts) {
  std::mt19937 random(1);
  const Data data = random_data(random, 150'000);
  join({.placement = true});
  client.socket->send(data);
  run(milliseconds(1));
  BOOST_TEST(server.stream.empty());
  BOOST_TEST((server.post(123, 70'000) && server.post(200'000, 50'000)));
  BOOST_TEST(!server.post(400'000, 1));
  run(milliseconds(1));
  BOOST_TEST(server.post(400'001, 100'000));
  run(milliseconds(1));
  BOOST_TEST(server.fills.size() == 2U);
  server.socket->cancel_buffers();
  run();
  BOOST_TEST((server.fills == std::vector{70'000U, 50'000U, 30'000U}));
  BOOST_TEST((server.stream == data && server.copied == 0));
  // The rest of a cancelled buffer is the host's again.
  client.socket->send(data);
  run(milliseconds(1));
  BOOST_TEST(std::ranges::count(std::span(server.memory->bytes).subspan(430'001, 70'000), 0) ==
             70'000);
}

BOOST_FIXTURE_TEST_CASE(a_buffer_that_is_not_there_ends_its_connection, TwoHosts) {
  join({.placement = true});
  BOOST_TEST(server.post(1 << 21, 100));
  server.posted = {0};
  client.socket->send(Data(10));
  BOOST_TEST((failure_of(server) == OffloadStatus::kGeneralError));
  BOOST_TEST((failure_of(client) == OffloadStatus::kReset));
}

BOOST_FIXTURE_TEST_CASE(a_rejected_syn_is_reset_at_once, TwoHosts) {
  // With this the first next hop is not the client's.
  driver(4);
  End other;
  run(milliseconds(1));
  other.socket = driver(3).connect(driver(4).address(), kPort, other);
  BOOST_TEST((failure_of(other) == OffloadStatus::kReset));
  unsigned offers = 0;
  listen_with([&](SocketPtr /*socket*/) { ++offers; });
  dial(client);
  BOOST_TEST((failure_of(client) == OffloadStatus::kReset));
  BOOST_TEST(offers == 1U);
  BOOST_TEST((tcbs_in_use(2) == 0 && tcbs_in_use(3) == 1));
}

BOOST_FIXTURE_TEST_CASE(an_address_that_nobody_has_is_an_arp_miss, TwoHosts) {
  client.socket = driver(2).connect(Ipv4Address{0x7F01'0063}, kPort, client);
  BOOST_TEST((failure_of(client) == OffloadStatus::kArpMiss));
}

BOOST_FIXTURE_TEST_CASE(a_port_has_one_listener_and_a_tuple_one_connection, TwoHosts) {
  std::deque<End> accepted;
  listen_with([&](SocketPtr socket) {
    socket->accept(accepted.emplace_back());
    accepted.back().socket = std::move(socket);
  });
  BOOST_TEST(!driver(3).listen(kPort, {}));
  // This is the port that the driver would choose first.
  dial(client, {}, TcpPort{49'152});
  End twin;
  End any;
  dial(twin, {}, TcpPort{49'152});
  dial(any);
  BOOST_TEST((failure_of(twin) == OffloadStatus::kExists));
  run_until([&] { return client.is_connected && any.is_connected; });
}

BOOST_FIXTURE_TEST_CASE(a_full_tcb_memory_refuses_the_next_and_keeps_the_old, TwoHosts) {
  struct Tally final : Socket::Handler {
    void connected(Socket& /*socket*/) override { ++ends; }
    void closed(Socket& /*socket*/, OffloadStatus /*status*/) override { ++lost; }

    std::size_t ends = 0;
    std::size_t lost = 0;
  } tally;
  std::vector<SocketPtr> sockets;
  const auto accept = [&](SocketPtr socket) {
    sockets.emplace_back(std::move(socket))->accept(tally);
  };
  join();
  // One port has too few peers' ports. The listeners and the first connection have a TCB each.
  constexpr std::size_t kRoom = 65'536 - 3;
  listen_with(accept);
  const auto second = driver(3).listen(TcpPort{8}, {accept});
  for (std::size_t made = 1; made <= kRoom; ++made) {
    sockets.push_back(
        driver(2).connect(driver(3).address(), made % 2 == 0 ? kPort : TcpPort{8}, tally));
    if (made % 256 == 0 || made == kRoom) {
      run_until([&] { return tally.ends + 2 * tally.lost == 2 * made; });
    }
  }
  BOOST_TEST((tally.lost == 0 && tcbs_in_use(3) == 65'536));
  End refused;
  dial(refused);
  BOOST_TEST((failure_of(refused) == OffloadStatus::kReset));
  End no_room;
  no_room.socket = driver(3).connect(driver(2).address(), kPort, no_room);
  BOOST_TEST((failure_of(no_room) == OffloadStatus::kTcamFull));
  client.socket->send(Data(5000, 1));
  run_until([&] { return server.stream == Data(5000, 1); });
}

BOOST_FIXTURE_TEST_CASE(a_host_connects_to_itself, TwoHosts) {
  listen_with([this](SocketPtr socket) {
    server.socket = std::move(socket);
    server.socket->accept(server);
  });
  client.socket = driver(3).connect(Ipv4Address{0x7F00'0001}, kPort, client);
  run_until([&] { return client.is_connected; });
  client.socket->send(Data(100'000, 7));
  run_until([&] { return server.stream == Data(100'000, 7); });
}

BOOST_FIXTURE_TEST_CASE(get_tcb_shows_what_set_tcb_field_did, TwoHosts) {
  namespace tcb = regs::tcb;
  join();
  std::optional<tcb::Words> words;
  driver(2).set_tcb(*client.socket->tid(), tcb::kTxLastPtrRaw.becomes(0x1'2345));
  driver(2).get_tcb(*client.socket->tid(),
                    [&](OffloadStatus /*status*/, const tcb::Words& read) { words = read; });
  run_until([&] { return words.has_value(); });
  BOOST_TEST(tcb::kTxLastPtrRaw.get(*words) == 0x1'2345U);
  BOOST_TEST(tcb::kDip.get(*words) == raw(driver(3).address()));
  std::optional<OffloadStatus> status;
  driver(2).set_tcb(Tid{999}, tcb::kNagle.becomes(1), [&](OffloadStatus how) { status = how; });
  run();
  BOOST_TEST((status == OffloadStatus::kGeneralError));
}

BOOST_FIXTURE_TEST_CASE(a_connection_outlives_90_s_without_a_cable, TwoHosts) {
  using Kind = formats::Fault::Kind;
  join();
  Faults faults(platform);
  faults.apply({Kind::kLinkDown, {host(3).node, host(3).port}});
  client.socket->send(Data(100'000, 7));
  run(milliseconds(90'000));
  BOOST_TEST((server.stream.empty() && !client.status));
  faults.apply({Kind::kLinkUp, {host(3).node, host(3).port}});
  run(milliseconds(100));
  manager.bring_up();
  run(milliseconds(1100));
  BOOST_TEST((server.stream == Data(100'000, 7)));
}

BOOST_FIXTURE_TEST_CASE(a_slow_reader_opens_no_silly_window, TwoHosts) {
  struct Idle final : Socket::Handler {
  } idle;
  join({.receive_buffer = 2048});
  server.socket->set_handler(idle);
  client.socket->send(Data(2048));
  run(milliseconds(1));
  const auto window_after_reading = [&](std::uint32_t bytes) {
    server.socket->return_credits(bytes);
    run();
    return platform.nic(host(2).node).card().tcp().read(*client.socket->tid()).send_window();
  };
  BOOST_TEST(window_after_reading(1023) == 0U);
  BOOST_TEST(window_after_reading(1) == 1024U);
}

BOOST_FIXTURE_TEST_CASE(a_reset_ends_everything_and_the_interface_comes_back, TwoHosts) {
  join();
  listen_with([](SocketPtr /*socket*/) {});
  Faults(platform).apply({formats::Fault::Kind::kReset, {host(3).node}});
  BOOST_TEST((server.status == OffloadStatus::kGeneralError));
  BOOST_TEST((listening == OffloadStatus::kGeneralError));
  client.socket->send(Data(1));
  BOOST_TEST((failure_of(client) == OffloadStatus::kReset));
  join();
}

}  // namespace verbena::platform
