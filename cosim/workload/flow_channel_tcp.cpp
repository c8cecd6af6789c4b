#include <unordered_map>

#include "verbena/cosim/workload/flow_channel.hpp"

namespace verbena::platform {
namespace {

using driver::Socket;

class TcpChannel final : public FlowChannel, Socket::Handler {
 public:
  TcpChannel(FlowHost host, const Target& target, Writer& writer)
      : writer_(writer),
        socket_(driver::OffloadDriver::of(host.driver)
                    ->connect(target.address, target.port, *this,
                              {.sl = target.sl, .peer_lid = target.lid})) {}

  void send(std::uint32_t bytes, bool more) override {
    static const std::vector<std::uint8_t> zeros(kLargestWrite);
    if (is_connected_) {
      socket_->send(wire::ConstBytes(zeros).first(bytes), more);
    } else {
      waiting_bytes_ += bytes;
    }
  }
  TcpPort local_port() const override { return socket_->tuple().local_port; }

 private:
  // TCP is a stream, so the messages that have waited leave as one.
  void connected(Socket& /*socket*/) override {
    is_connected_ = true;
    while (waiting_bytes_ > 0) {
      const std::uint32_t bytes = std::min(waiting_bytes_, kLargestWrite);
      waiting_bytes_ -= bytes;
      send(bytes, waiting_bytes_ > 0);
    }
    writer_.opened();
  }
  void acknowledged(Socket& /*socket*/, std::uint32_t bytes) override {
    writer_.acknowledged(bytes);
  }
  void closed(Socket& /*socket*/, OffloadStatus /*status*/) override { writer_.failed(); }

  Writer& writer_;
  driver::SocketPtr socket_;
  bool is_connected_ = false;
  std::uint32_t waiting_bytes_ = 0;
};

class TcpListener final : public FlowListener, Socket::Handler {
 public:
  TcpListener(FlowHost host, Reader reader) : FlowListener(host, std::move(reader), {}) {}

 private:
  struct Debt {
    Socket* socket;
    std::uint32_t bytes;
  };

  void accept(driver::SocketPtr socket) override {
    socket->accept(*this);
    Socket* const key = socket.get();
    sockets_.emplace(key, std::move(socket));
  }

  // A slow host pushes back by returning its credits late.
  void received(Socket& socket, wire::ConstBytes data) override {
    const auto bytes = static_cast<std::uint32_t>(data.size());
    const Picoseconds taken_at = reader_(socket.tuple(), bytes);
    if (taken_at <= host_.calendar.now()) {
      return socket.return_credits(bytes);
    }
    debts_.push_back({&socket, bytes});
    host_.calendar.at<&TcpListener::repay>(taken_at, this);
  }

  void repay() {
    if (const Debt debt = debts_.front(); debt.socket != nullptr) {
      debt.socket->return_credits(debt.bytes);
    }
    debts_.pop_front();
  }

  void closed(Socket& socket, OffloadStatus /*status*/) override {
    for (Debt& debt : debts_) {
      debt.socket = debt.socket == &socket ? nullptr : debt.socket;
    }
    sockets_.erase(&socket);
  }

  std::unordered_map<Socket*, driver::SocketPtr> sockets_;
  std::deque<Debt> debts_;
};

}  // namespace

std::unique_ptr<FlowChannel> open_tcp_channel(FlowHost host, const FlowChannel::Target& target,
                                              FlowChannel::Writer& writer) {
  return std::make_unique<TcpChannel>(host, target, writer);
}

std::unique_ptr<FlowListener> listen_for_tcp(FlowHost host, FlowListener::Reader reader) {
  return std::make_unique<TcpListener>(host, std::move(reader));
}

}  // namespace verbena::platform
