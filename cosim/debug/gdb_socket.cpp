#include "verbena/cosim/debug/gdb_socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "verbena/host/text/input_error.hpp"
#include "verbena/host/text/text.hpp"

namespace verbena::debug {
namespace {

namespace fs = std::filesystem;

constexpr int kFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;
constexpr int kOn = 1;

template <class Address>
int bind_to(int socket, const Address& address) {
  return bind(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ? 0 : errno;
}

// A datagram probe does not disturb a listener, which answers that the type is wrong.
bool is_abandoned(const sockaddr_un& address) {
  const int probe = socket(AF_UNIX, SOCK_DGRAM | kFlags, 0);
  const bool refused =
      connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
      errno == ECONNREFUSED;
  close(probe);
  std::error_code absent;
  return refused && fs::is_socket(fs::symlink_status(address.sun_path, absent));
}

}  // namespace

GdbSocket::GdbSocket(const std::string& port_or_path) {
  const Origin origin{"--gdb-listen " + port_or_path};
  int error = 0;
  if (std::ranges::all_of(port_or_path, text::is_digit)) {
    const std::optional<std::uint64_t> port = text::parse_decimal(port_or_path);
    if (!port || !std::in_range<std::uint16_t>(*port)) {
      throw InputError(origin, "a port is a number up to 65535");
    }
    error = bind_to_port(static_cast<std::uint16_t>(*port));
  } else if (text::contains(port_or_path, ":") && !text::contains(port_or_path, "/")) {
    throw InputError(origin, "give a port alone, which is on loopback, or a socket's path");
  } else {
    error = bind_to_path(port_or_path);
  }
  if (error == 0 && listen(listener_, SOMAXCONN) != 0) {
    error = errno;
  }
  if (error != 0) {
    stop_listening();
    throw InputError(origin, std::string("cannot listen there: ") + std::strerror(error));
  }
}

GdbSocket::~GdbSocket() {
  hang_up();
  stop_listening();
}

int GdbSocket::bind_to_port(std::uint16_t port) {
  listener_ = socket(AF_INET, SOCK_STREAM | kFlags, 0);
  setsockopt(listener_, SOL_SOCKET, SO_REUSEADDR, &kOn, sizeof kOn);
  setsockopt(listener_, IPPROTO_TCP, TCP_NODELAY, &kOn, sizeof kOn);
  sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  const int error = bind_to(listener_, address);
  socklen_t size = sizeof address;
  getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size);
  address_ = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  return error;
}

int GdbSocket::bind_to_path(const fs::path& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.native().size() >= sizeof address.sun_path) {
    return ENAMETOOLONG;
  }
  std::ranges::copy(path.native(), address.sun_path);
  if (is_abandoned(address)) {
    unlink(address.sun_path);
  }
  listener_ = socket(AF_UNIX, SOCK_STREAM | kFlags, 0);
  fchmod(listener_, S_IRUSR | S_IWUSR);
  const int error = bind_to(listener_, address);
  if (error == 0) {
    file_ = fs::absolute(path);
    // A path that fits as it was given may not as an absolute one.
    address_ = file_.native().size() < sizeof address.sun_path ? file_ : path;
  }
  return error;
}

void GdbSocket::stop_listening() {
  close(std::exchange(listener_, -1));
  if (!file_.empty()) {
    unlink(std::exchange(file_, {}).c_str());
  }
}

bool GdbSocket::accept() {
  const int socket = accept4(listener_, nullptr, nullptr, kFlags);
  if (socket < 0) {
    return false;
  }
  if (connection_ >= 0) {
    close(socket);
    return false;
  }
  connection_ = socket;
  return true;
}

bool GdbSocket::receive(std::string& bytes) const {
  std::array<char, 4096> buffer;
  const ssize_t count = recv(connection_, buffer.data(), buffer.size(), 0);
  bytes.append(buffer.data(), std::max<ssize_t>(count, 0));
  return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

bool GdbSocket::send(std::string& bytes) const {
  const ssize_t count =
      bytes.empty() ? 0 : ::send(connection_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  bytes.erase(0, std::max<ssize_t>(count, 0));
  return count >= 0 || errno == EAGAIN || errno == EINTR;
}

void GdbSocket::hang_up() {
  if (connection_ >= 0) {
    shutdown(connection_, SHUT_RDWR);  // checkpoints may hold the descriptor too
    close(std::exchange(connection_, -1));
  }
}

}  // namespace verbena::debug
