#pragma once

#include "mock_queue_pair.hpp"
#include "verbena/host/driver/iwarp/mpa_connection.hpp"
#include "verbena/rtl_models/blocks/crc32c/crc32c_model.hpp"
#include "verbena/rtl_models/nic/iwarp/mpa.hpp"

namespace verbena::platform {

using Octets = std::vector<std::uint8_t>;

// A mock QP and its connection. As a responder it accepts.
struct IwarpEnd final : driver::MpaConnection::Observer {
  IwarpEnd(Platform& platform, PortRef at, Qpn number) : qp(platform, at, number, QpType::kIwarp) {
    binding.qp = ContextNumber{raw(number)};
  }

  void requested(driver::MpaConnection& connection, wire::ConstBytes data) override {
    private_data.assign(data.begin(), data.end());
    connection.accept({binding});
  }
  void established(driver::MpaConnection& /*connection*/, wire::ConstBytes /*data*/) override {
    is_established = true;
  }
  void ended(driver::MpaConnection& /*connection*/, int its_error,
             wire::ConstBytes /*data*/) override {
    error = its_error;
  }

  MockQueuePair qp;
  driver::RdmaBinding binding{.outbound_reads = 2, .inbound_reads = 2};
  std::unique_ptr<driver::MpaConnection> mpa;
  std::string private_data;  // of the request
  bool is_established = false;
  std::optional<int> error;
};

// An initiator on a plain socket, which can send what a NIC would not.
struct HandMadePeer final : driver::Socket::Handler {
  void connected(driver::Socket& /*socket*/) override { is_connected = true; }
  void received(driver::Socket& /*socket*/, wire::ConstBytes data) override {
    heard.insert(heard.end(), data.begin(), data.end());
  }
  void peer_closed(driver::Socket& /*socket*/) override { has_fin = true; }
  void closed(driver::Socket& /*socket*/, OffloadStatus its_status) override {
    status = its_status;
  }

  Octets fpdu(const Octets& ulpdu) {
    Octets bytes;
    framer.frame(ulpdu, {}, bytes);
    return bytes;
  }

  // The ULPDUs that followed the reply.
  std::vector<Octets> ulpdus() {
    std::vector<Octets> all;
    chip::MpaFramer reader(&crc, false, 0);
    Octets room;
    wire::ConstBytes rest =
        std::span(heard).subspan(wire::mpa::kFrameBytes + wire::mpa::kPrivateLength.get(heard));
    while (const auto next = reader.unframe(rest, room)) {
      BOOST_TEST(!next->fault);
      all.emplace_back(next->ulpdu.begin(), next->ulpdu.end());
      rest = rest.subspan(next->bytes);
    }
    return all;
  }

  blocks::Crc32cModel crc;
  chip::MpaFramer framer{&crc, false, 0};
  driver::SocketPtr socket;
  Octets heard;
  bool is_connected = false;
  bool has_fin = false;
  std::optional<OffloadStatus> status;
};

// A star that is up. Host 2 connects to host 3.
struct IwarpBench : Star {
  static constexpr TcpPort kPort{7174};

  explicit IwarpBench(const std::vector<std::string>& overrides = {}) : Star(overrides) {
    manager.bring_up();
    const auto answer = [this](driver::SocketPtr socket) {
      responder->mpa =
          std::make_unique<driver::MpaConnection>(driver_of(3), *responder, std::move(socket));
    };
    listener = tcp(3).listen(kPort, {answer}, driver::MpaConnection::socket_options());
    run(milliseconds(1));
  }

  driver::Driver& driver_of(std::uint8_t number) { return hosts.driver(host(number).node); }
  driver::OffloadDriver& tcp(std::uint8_t number) {
    return *driver::OffloadDriver::of(driver_of(number));
  }

  template <class Condition>
  void run_until(Condition condition) {
    for (int step = 0; step < 50'000 && !condition(); ++step) {
      run();
    }
    BOOST_REQUIRE(condition());
  }

  IwarpEnd& add_end(std::uint8_t on) {
    const Qpn number{raw(chip::QueuePairs::kFirstQp) + static_cast<std::uint32_t>(ends.size())};
    return ends.emplace_back(platform, host(on), number);
  }

  void connect(IwarpEnd& from, IwarpEnd& to) {
    responder = &to;
    from.mpa = std::make_unique<driver::MpaConnection>(
        driver_of(2), from, driver::MpaConnection::Target{tcp(3).address(), kPort},
        driver::MpaConnection::Offer{from.binding});
    run_until([&] { return from.is_established && to.is_established; });
    run();
  }

  HandMadePeer& call(IwarpEnd& to, const std::string& request) {
    responder = &to;
    HandMadePeer& peer = peers.emplace_back();
    peer.socket = tcp(2).connect(tcp(3).address(), kPort, peer);
    run_until([&] { return peer.is_connected; });
    peer.socket->send(Octets(request.begin(), request.end()));
    run(milliseconds(1));
    return peer;
  }

  std::deque<IwarpEnd> ends;
  std::deque<HandMadePeer> peers;
  IwarpEnd* responder = nullptr;
  std::unique_ptr<driver::Listener> listener;
};

}  // namespace verbena::platform
