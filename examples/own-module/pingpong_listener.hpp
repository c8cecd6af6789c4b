#pragma once

#include <cstdint>
#include <optional>

#include "verbena/firmware/wire/ids.hpp"

// One end of an RC connection.
struct QpAddress {
  verbena::Lid lid{};
  verbena::Qpn qpn{};
  std::uint32_t first_psn = 0;
};

// The server's side of the TCP handshake in which ibv_rc_pingpong's two ends swap their addresses.
// It listens on 127.0.0.1, at that program's default port.
class PingpongListener {
 public:
  // Throws std::system_error if the port is taken.
  PingpongListener();
  ~PingpongListener();
  PingpongListener(const PingpongListener&) = delete;
  PingpongListener& operator=(const PingpongListener&) = delete;

  // If a client has sent its address, answers with `own` and returns the client's. It never blocks,
  // as that would stop the whole simulation.
  std::optional<QpAddress> poll(const QpAddress& own);

 private:
  int listener_;
  int client_ = -1;  // the latest
  bool answered_ = false;
};
