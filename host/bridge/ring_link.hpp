#pragma once

#include <sys/types.h>
#include <sys/un.h>

#include <memory>

#include "verbena/host/bridge/message_ring.hpp"

namespace verbena::bridge {

// One end of a program's rings, with the unix socket by which they were handed over. That socket is
// then the bell that wakes a sleeping reader, and its end tells that the other process has gone.
class RingLink {
 public:
  // The simulator's end, for a socket that it has accepted and now gives up. The memory is sealed,
  // so that the program cannot shrink it under the simulator. Both give null on failure.
  static std::unique_ptr<RingLink> offer(int socket);
  // The program's end.
  static std::unique_ptr<RingLink> fetch(const sockaddr_un& address);

  RingLink(int socket, SharedRings& shared, RingsId id, End end)
      : socket_(socket), shared_(shared), id_(id), rings_(shared, end) {}
  ~RingLink();
  RingLink(const RingLink&) = delete;
  RingLink& operator=(const RingLink&) = delete;

  RingsId id() const { return id_; }
  MessageRings& rings() { return rings_; }
  pid_t other_process() const;

  // Readable when the other end has rung, or has gone.
  int bell() const { return socket_; }
  // A system call only if the other end sleeps.
  void ring_bell_if_needed();
  // False if the other end has gone.
  bool hear_bell();

 private:
  int socket_;
  SharedRings& shared_;
  RingsId id_;
  MessageRings rings_;
};

}  // namespace verbena::bridge
