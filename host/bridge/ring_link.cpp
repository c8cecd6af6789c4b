#include "verbena/host/bridge/ring_link.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace verbena::bridge {
namespace {

// The one message of the hand-over: the rings' id, with their memfd attached.
struct Handover {
  Handover() = default;
  Handover(const Handover&) = delete;
  Handover& operator=(const Handover&) = delete;

  RingsId id{};
  iovec data{&id, sizeof id};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
};

// Closes `memory`, and on failure also `socket`.
std::unique_ptr<RingLink> map_rings(int socket, int memory, RingsId id, End end) {
  void* const start =
      mmap(nullptr, sizeof(SharedRings), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
  close(memory);
  if (start == MAP_FAILED) {
    close(socket);
    return nullptr;
  }
  return std::make_unique<RingLink>(socket, *static_cast<SharedRings*>(start), id, end);
}

}  // namespace

std::unique_ptr<RingLink> RingLink::offer(int socket) {
  const int memory = memfd_create("verbena-bridge", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  Handover handover;
  cmsghdr& rights = *CMSG_FIRSTHDR(&handover.message);
  rights.cmsg_len = CMSG_LEN(sizeof memory);
  rights.cmsg_level = SOL_SOCKET;
  rights.cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(&rights), &memory, sizeof memory);
  if (ftruncate(memory, sizeof(SharedRings)) != 0 ||
      fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0 ||
      getentropy(&handover.id, sizeof handover.id) != 0 ||
      sendmsg(socket, &handover.message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0) {
    close(memory);
    close(socket);
    return nullptr;
  }
  return map_rings(socket, memory, handover.id, End::kSimulator);
}

std::unique_ptr<RingLink> RingLink::fetch(const sockaddr_un& address) {
  const int own = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  Handover handover;
  if (TEMP_FAILURE_RETRY(
          connect(own, reinterpret_cast<const sockaddr*>(&address), sizeof address)) != 0 ||
      TEMP_FAILURE_RETRY(recvmsg(own, &handover.message, MSG_CMSG_CLOEXEC)) != sizeof handover.id ||
      CMSG_FIRSTHDR(&handover.message) == nullptr) {
    close(own);
    return nullptr;
  }
  int memory = -1;
  std::memcpy(&memory, CMSG_DATA(CMSG_FIRSTHDR(&handover.message)), sizeof memory);
  return map_rings(own, memory, handover.id, End::kProgram);
}

RingLink::~RingLink() {
  munmap(&shared_, sizeof shared_);
  close(socket_);
}

pid_t RingLink::other_process() const {
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(socket_, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer.pid;
}

void RingLink::ring_bell_if_needed() {
  if (rings_.take_need_for_bell()) {
    send(socket_, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  }
}

bool RingLink::hear_bell() {
  std::array<char, 64> bytes{};
  const ssize_t count = recv(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT);
  rings_.bell_was_heard();
  return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

}  // namespace verbena::bridge
