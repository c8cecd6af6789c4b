#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "verbena/cosim/workload/flow_channel.hpp"
#include "verbena/cosim/workload/flow_ends.hpp"
#include "verbena/cosim/workload/message_ledger.hpp"
#include "verbena/host/workload/profile.hpp"

namespace verbena::platform {

// One host's part in a TCP or iWARP flow. It blocks as a program would when a send buffer is full.
class SocketSender {
 public:
  using Directory = std::unordered_map<Lid, FlowChannel::Target>;

  struct Route {
    Lid destination;
    Sl sl;
  };

  SocketSender(FlowHost host, const traffic::Profile& profile, const Directory& receivers,
               std::uint32_t send_buffer)
      : host_(host), profile_(profile), receivers_(receivers), send_buffer_(send_buffer) {}

  // Opens the connections to these receivers, before there are messages.
  void connect(std::vector<Route> routes);
  // Of those, the ones that have neither opened nor failed.
  std::size_t unfinished_connections() const;
  // From now on it sends, and opens a connection whenever a message finds none.
  void start(FlowSource& source);
  // True if all that it has drawn has arrived, or was lost with its connection.
  bool is_idle() const { return !message_ && ledger_.settled_bytes() == bytes_written_; }
  MessageLedger& ledger() { return ledger_; }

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
    MessageLedger::Account account;
    Lid destination{};
    std::uint32_t buffered = 0;  // taken from messages, and not yet acknowledged
    bool is_in_message = false;
    bool is_opening = false;
    bool has_failed = false;  // ever
  };

  struct Peer {
    std::vector<std::unique_ptr<Stream>> streams;
    std::size_t turn = 0;
  };

  Stream& add_stream(Peer& peer);
  void open(Stream& stream, Route route);
  void open_planned();
  void pump();
  bool fetch_message();
  void sleep_until(Picoseconds time);
  void wake();

  FlowHost host_;
  const traffic::Profile& profile_;
  const Directory& receivers_;
  std::uint32_t send_buffer_;
  std::vector<Route> planned_;
  std::size_t planned_opened_ = 0;  // each route has `connections`
  FlowSource* source_ = nullptr;    // from start() on
  std::unordered_map<Lid, Peer> peers_;
  std::optional<SendRequest> message_;  // its bytes count down
  Stream* stream_ = nullptr;            // that message's
  Picoseconds offered_at_;              // likewise; kNever if its first part was lost
  MessageLedger ledger_;
  std::uint64_t bytes_written_ = 0;
  bool sleeps_ = false;
  std::uint64_t buffered_ = 0;
  unsigned opening_ = 0;
};

}  // namespace verbena::platform
