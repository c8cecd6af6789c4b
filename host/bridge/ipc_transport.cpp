#include <sys/socket.h>
#include <unistd.h>

#include <utility>

#include "verbena/host/bridge/transport.hpp"
#include "verbena/host/bridge/zmtp.hpp"

namespace verbena::bridge {
namespace {

class IpcTransport final : public Transport {
 public:
  explicit IpcTransport(const sockaddr_un& address)
      : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    ended_ = TEMP_FAILURE_RETRY(connect(socket_, reinterpret_cast<const sockaddr*>(&address),
                                        sizeof address)) != 0 ||
             !write_all(zmtp::handshake("DEALER"));
    while (!reader_.peer_is_ready() && !ended_) {
      wait();
      receive();
    }
  }
  ~IpcTransport() override { close(socket_); }

  bool send(const std::string& frame) override {
    std::string stream;
    zmtp::append_frame(stream, frame);
    return write_all(stream);
  }

  // It reads once for each wait(), which will tell if there is more.
  std::optional<std::string> receive() override {
    std::optional<zmtp::Reader::Frame> frame = reader_.next();
    if (!frame && !std::exchange(has_read_, true)) {
      ended_ = ended_ || !reader_.read_from(socket_);
      frame = reader_.next();
    }
    has_read_ = has_read_ && frame.has_value();
    return frame ? std::optional<std::string>(frame->bytes) : std::nullopt;
  }

  pid_t peer_process() const override {
    ucred peer{};
    socklen_t size = sizeof peer;
    getsockopt(socket_, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer.pid;
  }

  bool ended() const override { return ended_; }
  std::array<int, 3> descriptors() const override { return {socket_, -1, -1}; }

 private:
  bool write_all(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t sent =
          TEMP_FAILURE_RETRY(::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL));
      if (sent < 0) {
        return false;
      }
      bytes.remove_prefix(sent);
    }
    return true;
  }

  int socket_;
  zmtp::Reader reader_;
  bool has_read_ = false;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<Transport> connect_ipc(const sockaddr_un& address) {
  return std::make_unique<IpcTransport>(address);
}

}  // namespace verbena::bridge
