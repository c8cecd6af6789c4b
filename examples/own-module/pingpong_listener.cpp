#include "pingpong_listener.hpp"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>
#include <utility>

using namespace verbena;

namespace {

constexpr std::uint16_t kTcpPort = 18515;
constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;
// LID:QPN:PSN:GID in hexadecimal, and a NUL.
constexpr ssize_t kAddressBytes = 4 + 1 + 6 + 1 + 6 + 1 + 32 + 1;

}  // namespace

PingpongListener::PingpongListener() : listener_(socket(AF_INET, SOCK_STREAM | kSocketFlags, 0)) {
  const int on = 1;
  const sockaddr_in address{AF_INET, htons(kTcpPort), {htonl(INADDR_LOOPBACK)}, {}};
  if (setsockopt(listener_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(listener_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener_, 1) != 0) {
    throw std::system_error(errno, std::generic_category(), fmt::format("TCP port {}", kTcpPort));
  }
}

PingpongListener::~PingpongListener() {
  close(client_);
  close(listener_);
}

std::optional<QpAddress> PingpongListener::poll(const QpAddress& own) {
  if (const int client = accept4(listener_, nullptr, nullptr, kSocketFlags); client >= 0) {
    close(std::exchange(client_, client));
    answered_ = false;
  }
  std::array<char, kAddressBytes + 1> text{};
  unsigned lid = 0;
  unsigned qpn = 0;
  unsigned psn = 0;
  if (answered_ || recv(client_, text.data(), kAddressBytes, MSG_PEEK) != kAddressBytes ||
      // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the widths bound the values
      std::sscanf(text.data(), "%4x:%6x:%6x:", &lid, &qpn, &psn) != 3) {
    return std::nullopt;
  }
  // A GID of zero asks for no GRH.
  const std::string answer =
      fmt::format("{:04x}:{:06x}:{:06x}:{:032x}", raw(own.lid), raw(own.qpn), own.first_psn, 0);
  send(client_, answer.c_str(), kAddressBytes, MSG_NOSIGNAL);
  answered_ = true;
  return QpAddress{static_cast<Lid>(lid), Qpn{qpn}, psn};
}
