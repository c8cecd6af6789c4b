#pragma once

#include <chrono>

#include "verbena/host/rsocket/socket.hpp"

namespace verbena::rsocket {

// A socket, or else an ordinary descriptor.
struct Watch {
  std::shared_ptr<Socket> socket;
  int descriptor = -1;
  unsigned events = 0;
  unsigned ready = 0;
};

constexpr std::chrono::milliseconds kForever{-1};

// Like poll: spins briefly, then sleeps. Returns how many are ready.
int wait(std::span<Watch> watches, std::chrono::milliseconds timeout);

}  // namespace verbena::rsocket
