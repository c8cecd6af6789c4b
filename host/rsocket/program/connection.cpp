#include "verbena/host/rsocket/program/connection.hpp"

#include <fcntl.h>
#include <netdb.h>
#include <sys/mman.h>

#include <iostream>
#include <memory>
#include <system_error>

namespace verbena::rstream {
namespace {

template <typename Result>
Result checked(const char* what, Result result) {
  if (result < 0) {
    throw std::system_error(errno, std::generic_category(), what);
  }
  return result;
}

using Address = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

Address resolve(const std::optional<std::string>& host, const std::string& port) {
  const addrinfo hints{.ai_flags = host ? 0 : AI_PASSIVE,
                       .ai_family = host ? AF_UNSPEC : AF_INET,
                       .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host ? host->c_str() : nullptr, port.c_str(), &hints, &found)) {
    throw std::runtime_error(host.value_or("") + ":" + port + ": " + gai_strerror(error));
  }
  return {found, freeaddrinfo};
}

int get_option(int socket, int level, int name) {
  int value = 0;
  socklen_t length = sizeof value;
  checked("getsockopt", vrs_getsockopt(socket, level, name, &value, &length));
  return value;
}

int open_socket(int family, const ConnectionSettings& settings) {
  const int socket = checked(
      "socket", vrs_socket(family, SOCK_STREAM | (settings.nonblocking ? SOCK_NONBLOCK : 0), 0));
  const auto set = [&](const char* what, int level, int name, std::optional<int> value) {
    if (!value) {
      return;
    }
    checked(what, vrs_setsockopt(socket, level, name, &*value, sizeof *value));
    if (const int held = get_option(socket, level, name); held != *value) {
      std::cerr << "warning: " << what << " " << *value << " is rounded down to " << held << '\n';
    }
  };
  set("send buffer size", SOL_SOCKET, SO_SNDBUF, settings.buffer_size);
  set("receive buffer size", SOL_SOCKET, SO_RCVBUF, settings.buffer_size);
  set("SGL size", VRS_SOL_RDMA, VRS_SGL_SIZE, settings.sgl_size);
  set("iomap size", VRS_SOL_RDMA, VRS_IOMAP_SIZE, settings.iomap_size);
  set("encoding", VRS_SOL_RDMA, VRS_EXTENDED, settings.extended ? 1 : 0);
  return socket;
}

short wait_for(int socket, short events, int timeout_ms = -1) {
  pollfd watched{socket, events};
  checked("poll", vrs_poll(&watched, 1, timeout_ms));
  return watched.revents;
}

void throw_pending_error(const char* what, int socket) {
  if (const int error = get_option(socket, SOL_SOCKET, SO_ERROR)) {
    throw std::system_error(error, std::generic_category(), what);
  }
}

}  // namespace

RsocketConnection::RsocketConnection(const ConnectionSettings& settings) {
  if (settings.server) {
    connect(settings);
  } else {
    accept(settings);
  }
}

void RsocketConnection::accept(const ConnectionSettings& settings) {
  const Address local = resolve(settings.bind, settings.port);
  const int listener = open_socket(local->ai_family, settings);
  const int on = 1;
  checked("setsockopt", vrs_setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on));
  checked("bind", vrs_bind(listener, local->ai_addr, local->ai_addrlen));
  checked("listen", vrs_listen(listener, 1));
  std::cout << "listening on port " << settings.port << '\n' << std::flush;
  while ((socket_ = vrs_accept(listener, nullptr, nullptr)) < 0 && errno == EAGAIN) {
    wait_for(listener, POLLIN);
  }
  checked("accept", socket_);
  checked("close", vrs_close(listener));
  checked("fcntl", vrs_fcntl(socket_, F_SETFL, settings.nonblocking ? O_NONBLOCK : 0));
}

void RsocketConnection::connect(const ConnectionSettings& settings) {
  const Address remote = resolve(settings.server, settings.port);
  socket_ = open_socket(remote->ai_family, settings);
  if (settings.bind) {
    const Address local = resolve(settings.bind, "0");
    checked("bind", vrs_bind(socket_, local->ai_addr, local->ai_addrlen));
  }
  const int result = vrs_connect(socket_, remote->ai_addr, remote->ai_addrlen);
  if (result < 0 && errno == EINPROGRESS) {
    wait_for(socket_, POLLOUT);
    throw_pending_error("connect", socket_);
  } else {
    checked("connect", result);
  }
}

template <typename Step>
void RsocketConnection::repeat(const char* what, short events, std::size_t size, Step step) const {
  for (std::size_t done = 0; done < size;) {
    const ssize_t bytes = step(done);
    if (bytes < 0 && errno == EAGAIN) {
      wait_for(socket_, events);
    } else if (checked(what, bytes) == 0) {
      throw std::runtime_error("the peer ended the stream early");
    } else {
      done += bytes;
    }
  }
}

void RsocketConnection::send(std::span<const std::uint8_t> data) const {
  repeat("send", POLLOUT, data.size(),
         [&](std::size_t done) { return vrs_send(socket_, &data[done], data.size() - done, 0); });
}

void RsocketConnection::receive(std::span<std::uint8_t> buffer) const {
  repeat("recv", POLLIN, buffer.size(), [&](std::size_t done) {
    return vrs_recv(socket_, &buffer[done], buffer.size() - done, MSG_WAITALL);
  });
}

void RsocketConnection::map(std::span<std::uint8_t> buffer) const {
  checked("iomap", vrs_iomap(socket_, buffer.data(), buffer.size(), PROT_WRITE, 0, 0));
}

void RsocketConnection::unmap(std::span<std::uint8_t> buffer) const {
  checked("iounmap", vrs_iounmap(socket_, buffer.data(), buffer.size()));
}

void RsocketConnection::place(std::span<const std::uint8_t> data) const {
  repeat("iowrite", POLLOUT, data.size(), [&](std::size_t done) {
    return vrs_iowrite(socket_, &data[done], data.size() - done, static_cast<off_t>(done), 0);
  });
}

bool RsocketConnection::is_open() const {
  const bool hung_up = wait_for(socket_, 0, 0) != 0;
  throw_pending_error("poll", socket_);
  return !hung_up;
}

void RsocketConnection::close() const {
  checked("close", vrs_close(socket_));
}

int RsocketConnection::option(int name) const {
  return get_option(socket_, VRS_SOL_RDMA, name);
}

vrs_counters RsocketConnection::counters() const {
  vrs_counters counters{};
  socklen_t length = sizeof counters;
  checked("getsockopt", vrs_getsockopt(socket_, VRS_SOL_RDMA, VRS_COUNTERS, &counters, &length));
  return counters;
}

}  // namespace verbena::rstream
