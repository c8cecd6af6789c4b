#pragma once

#include <optional>
#include <string>
#include <string_view>

// ZeroMQ's wire protocol (its RFC 23) with the NULL mechanism, for the unix socket. libzmq would
// pass each message through a thread of its own at both ends, both ways, which doubles the time of
// OpenSM's sweep. Either end may still be libzmq.
namespace verbena::bridge::zmtp {

// The greeting and the READY command of a "DEALER" or a "ROUTER".
std::string handshake(std::string_view socket_type);
void append_frame(std::string& stream, std::string_view frame);

class Reader {
 public:
  struct Frame {
    std::string_view bytes;  // until the next read_from()
    bool has_more = false;
  };

  // Takes what has arrived, up to a limit, and never waits. False if the stream has ended.
  bool read_from(int socket);
  // Throws BridgeError if the peer does not speak the protocol, or a frame is too large.
  std::optional<Frame> next();
  bool peer_is_ready() const { return ready_; }

 private:
  std::string input_;
  std::size_t parsed_ = 0;
  bool greeted_ = false;
  bool ready_ = false;
};

}  // namespace verbena::bridge::zmtp
