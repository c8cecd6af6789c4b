#include "verbena/cosim/debug/gdb_requests.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "verbena/host/bridge/message.hpp"
#include "verbena/host/text/input_error.hpp"

namespace verbena::debug {
namespace {

// The name is no longer than that of the bridge's socket, whose path is known to fit.
sockaddr_un request_address(const std::filesystem::path& fabric_folder) {
  sockaddr_un address{.sun_family = AF_UNIX};
  (fabric_folder / "debug").native().copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

// Empty if none comes.
std::string receive_packet(int socket) {
  std::string packet(1 << 16, '\0');
  packet.resize(std::max<ssize_t>(recv(socket, packet.data(), packet.size(), 0), 0));
  return packet;
}

void send_words(int socket, const bridge::Words& words) {
  const std::string packet = bridge::join_words(words);
  send(socket, packet.data(), packet.size(), MSG_NOSIGNAL);
}

}  // namespace

GdbRequests::GdbRequests(const std::filesystem::path& fabric_folder)
    : listener_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
  const sockaddr_un address = request_address(fabric_folder);
  unlink(address.sun_path);
  if (bind(listener_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener_, SOMAXCONN) != 0) {
    const int error = errno;
    close(listener_);
    throw std::system_error(error, std::generic_category(), "cannot listen for `verbena ctl gdb`");
  }
}

GdbRequests::~GdbRequests() {
  close(listener_);
}

// The answer is an address and a command, or else one error message.
void GdbRequests::answer_one(const std::function<GdbInvitation(const std::string&)>& open) const {
  constexpr timeval kPatience{.tv_sec = 2};
  const int client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
  if (client < 0) {
    return;
  }
  setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &kPatience, sizeof kPatience);
  if (const bridge::Words request = bridge::split_words(receive_packet(client)); !request.empty()) {
    try {
      const GdbInvitation invitation = open(request.front());
      send_words(client, {invitation.address, invitation.command});
    } catch (const InputError& error) {
      send_words(client, {error.what()});
    }
  }
  close(client);
}

std::optional<GdbInvitation> request_gdb_server(const std::filesystem::path& fabric_folder,
                                                const std::string& node) {
  const sockaddr_un address = request_address(fabric_folder);
  const int server = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  bridge::Words answer;
  if (connect(server, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    send_words(server, {node});
    answer = bridge::split_words(receive_packet(server));
  }
  close(server);
  if (answer.size() == 1) {
    throw InputError({"ctl"}, answer.front());
  }
  return answer.empty() ? std::nullopt : std::optional(GdbInvitation{answer[0], answer[1]});
}

}  // namespace verbena::debug
