#pragma once

#include <unordered_map>

#include "verbena/cosim/platform/flow_channel.hpp"
#include "verbena/host/traffic/profile.hpp"

namespace verbena::platform {

// One host's part in a TCP or iWARP flow. It connects to a receiver when it first has a message for
// it, and blocks as a program would when a send buffer is full.
class SocketSender {
 public:
  using Directory = std::unordered_map<Lid, FlowChannel::Target>;

  SocketSender(FlowHost host, const traffic::Profile& profile, const Directory& receivers,
               chip::WorkSource& source, std::uint32_t send_buffer);

 private:
  // Of send buffers that are full at once, and of connections that are being opened.
  static constexpr unsigned kMostBuffers = 4;
  static constexpr unsigned kMostOpening = 64;

  struct Stream final : FlowChannel::Writer {
    explicit Stream(SocketSender& owner) : sender(owner) {}

    void opened() override;
    void acknowledged(std::uint32_t bytes) override;
    void failed() override;
    void forget();

    SocketSender& sender;
    std::unique_ptr<FlowChannel> channel;
    std::uint32_t buffered = 0;  // taken from messages, and not yet acknowledged
    bool is_open = false;
    bool is_opening = false;
  };

  struct Peer {
    std::deque<Stream> streams;
    std::size_t turn = 0;
  };

  void pump();
  bool fetch_message();
  void wake();

  FlowHost host_;
  const traffic::Profile& profile_;
  const Directory& receivers_;
  chip::WorkSource& source_;
  std::uint32_t send_buffer_;
  std::unordered_map<Lid, Peer> peers_;
  std::optional<SendRequest> message_;  // its bytes count down
  Stream* stream_ = nullptr;            // that message's
  bool sleeps_ = false;
  std::uint64_t buffered_ = 0;
  unsigned opening_ = 0;
};

}  // namespace verbena::platform
