#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <map>
#include <set>
#include <span>
#include <system_error>
#include <utility>

#include "verbena/cosim/bridge/endpoint.hpp"
#include "verbena/host/bridge/fabric_address.hpp"
#include "verbena/host/bridge/message.hpp"
#include "verbena/host/bridge/zmtp.hpp"

namespace verbena::live {
namespace {

using namespace bridge;

constexpr int kDescriptorsKeptFree = 32;

class IpcEndpoint final : public Endpoint {
 public:
  explicit IpcEndpoint(const sockaddr_un& address) {
    if (bind(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        listen(socket_, SOMAXCONN) != 0) {
      throw std::system_error(errno, std::generic_category(), address.sun_path);
    }
    watch(EPOLL_CTL_ADD, socket_, nullptr, EPOLLIN);
  }

  ~IpcEndpoint() override {
    flush();
    for (const auto& [id, connection] : connections_) {
      close(connection.socket);
    }
    close(socket_);
    close(epoll_);
  }

  std::vector<int> descriptors() const override { return {epoll_}; }

  bool flush() override {
    for (IpcConnection* connection : std::exchange(unflushed_, {})) {
      write_out(*connection);
    }
    return false;
  }

  void take(Listener& listener) override {
    std::array<epoll_event, 32> events;
    const int count = std::max(epoll_wait(epoll_, events.data(), events.size(), 0), 0);
    for (const epoll_event& event : std::span(events).first(count)) {
      auto* connection = static_cast<IpcConnection*>(event.data.ptr);
      if (connection == nullptr) {
        accept_client();
      } else if (!read_in(*connection, listener)) {
        const auto ended = connections_.extract(connection->id);
        watch(EPOLL_CTL_DEL, connection->socket, nullptr, 0);
        close(connection->socket);
        unflushed_.erase(connection);
        listener.connection_ended(ended.key());
      } else if ((event.events & EPOLLOUT) != 0) {
        unflushed_.insert(connection);
      }
    }
  }

  std::optional<pid_t> process_of(const ClientId& client) const override {
    ucred peer{};
    socklen_t size = sizeof peer;
    if (const auto found = connections_.find(client); found != connections_.end()) {
      getsockopt(found->second.socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    }
    return peer.pid > 0 ? std::optional(peer.pid) : std::nullopt;
  }

  void send(const ClientId& client, std::string frame, bool expendable) override {
    const auto found = connections_.find(client);
    if (found == connections_.end()) {
      return;
    }
    IpcConnection& connection = found->second;
    const std::size_t behind = connection.output.size() - connection.written;
    if (behind > kHopelessBytes) {
      shutdown(connection.socket, SHUT_RDWR);  // it calls and calls, and reads no reply
    } else if (!expendable || behind < kFarBehindBytes) {
      zmtp::append_frame(connection.output, frame);
      unflushed_.insert(&connection);
    }
  }

 private:
  struct IpcConnection {
    ClientId id;
    int socket;
    zmtp::Reader input;
    std::string output = zmtp::handshake("ROUTER");
    std::size_t written = 0;
    bool blocked = false;
  };

  void watch(int change, int socket, IpcConnection* connection, std::uint32_t events) const {
    epoll_event event{events, {connection}};
    epoll_ctl(epoll_, change, socket, &event);
  }

  void accept_client() {
    const int socket = accept4(socket_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket >= sysconf(_SC_OPEN_MAX) - kDescriptorsKeptFree) {
      close(socket);
    } else if (socket >= 0) {
      const ClientId id = "ipc" + std::to_string(++accepted_);
      IpcConnection& connection = connections_.emplace(id, IpcConnection{id, socket}).first->second;
      watch(EPOLL_CTL_ADD, socket, &connection, EPOLLIN);
      unflushed_.insert(&connection);
    }
  }

  bool read_in(IpcConnection& connection, Listener& listener) {
    const bool open = connection.input.read_from(connection.socket);
    try {
      while (const std::optional<zmtp::Reader::Frame> frame = connection.input.next()) {
        listener.frame_arrived(*this, connection.id, frame->bytes, frame->has_more);
      }
    } catch (const BridgeError&) {
      return false;
    }
    return open;
  }

  void write_out(IpcConnection& connection) const {
    std::string& output = connection.output;
    const ssize_t sent = ::send(connection.socket, &output[connection.written],
                                output.size() - connection.written, MSG_NOSIGNAL);
    const bool gone = sent < 0 && errno != EAGAIN && errno != EINTR;
    connection.written = gone ? output.size() : connection.written + std::max<ssize_t>(sent, 0);
    if (connection.written * 2 >= output.size()) {
      output.erase(0, std::exchange(connection.written, 0));
    }
    if (const bool blocked = !output.empty();
        std::exchange(connection.blocked, blocked) != blocked) {
      watch(EPOLL_CTL_MOD, connection.socket, &connection, blocked ? EPOLLIN | EPOLLOUT : EPOLLIN);
    }
  }

  int socket_ = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  int epoll_ = epoll_create1(EPOLL_CLOEXEC);
  std::map<ClientId, IpcConnection> connections_;
  std::set<IpcConnection*> unflushed_;
  std::uint64_t accepted_ = 0;
};

}  // namespace

std::unique_ptr<Endpoint> listen_on_ipc(const std::filesystem::path& fabric_folder) {
  return std::make_unique<IpcEndpoint>(socket_address(fabric_folder));
}

}  // namespace verbena::live
