#pragma once

#include <poll.h>
#include <sys/types.h>

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "verbena/host/bridge/fabric_address.hpp"

namespace verbena::bridge {

// A DEALER's connection to the simulator's ROUTER. It never reconnects, as a simulator that came
// back would know nothing of this program.
class Transport {
 public:
  virtual ~Transport() = default;

  // False if the connection has ended.
  virtual bool send(const std::string& frame) = 0;
  // Never waits.
  virtual std::optional<std::string> receive() = 0;
  // Known once receive() has given all that there was.
  virtual bool ended() const = 0;
  // 0 unless it is on this machine.
  virtual pid_t peer_process() const { return 0; }
  // One of these is readable when receive() may have news. Those not needed are -1.
  virtual std::array<int, 3> descriptors() const = 0;

  // As poll(), for those and `also`, whose events it fills in. Any thread may wait at any time.
  int wait(pollfd* also = nullptr, int timeout_ms = -1) const {
    const std::array<int, 3> own = descriptors();
    std::array<pollfd, 4> watched{{also != nullptr ? *also : pollfd{-1},
                                   {own[0], POLLIN},
                                   {own[1], POLLIN},
                                   {own[2], POLLIN}}};
    const int ready = poll(watched.data(), watched.size(), timeout_ms);
    if (also != nullptr) {
      *also = watched[0];
    }
    return ready;
  }
};

std::unique_ptr<Transport> connect_ipc(const sockaddr_un& address);
std::unique_ptr<Transport> connect_curve(const std::string& endpoint, const CurveKeys& keys);

}  // namespace verbena::bridge
