#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "verbena/host/driver/driver.hpp"
#include "verbena/host/driver/offload/socket.hpp"

namespace verbena::driver {

// The host's part of an iWARP connection: MPA's request and reply, then RDMA_INIT, and at last the
// close. It asks in revision 1 (RFC 5044), and also answers revision 2 (RFC 6581). Destroying it
// closes the connection, or rejects a request.
class MpaConnection final : Socket::Handler {
 public:
  // No call on the connection calls it. It may destroy the connection.
  class Observer {
   public:
    // At a responder, which then accepts or rejects.
    virtual void requested(MpaConnection& /*connection*/, wire::ConstBytes /*private_data*/) {}
    // The QP is bound.
    virtual void established(MpaConnection& /*connection*/, wire::ConstBytes /*private_data*/) {}
    // The last call. `error` is 0 after an orderly close, and else an errno: ECONNREFUSED also for
    // a rejection, which may have private data; ECONNABORTED for a Terminate.
    virtual void ended(MpaConnection& /*connection*/, int /*error*/,
                       wire::ConstBytes /*private_data*/) {}

   protected:
    ~Observer() = default;
  };

  struct Offer {
    // Its markers, CRC and read depths are settled here, from the host's settings and the peer's
    // frame.
    RdmaBinding binding;
    std::vector<std::uint8_t> private_data;  // at most 508 bytes
  };

  struct Target {
    Ipv4Address address{};
    TcpPort port{};
    TcpPort local_port{};  // 0 for any
    std::optional<Sl> sl;
    std::optional<Lid> lid;  // see SocketOptions
    // For so long, a refused SYN is tried again.
    Picoseconds patience;
  };

  struct ReadDepths {
    std::uint8_t inbound = 0;   // IRD
    std::uint8_t outbound = 0;  // ORD
  };

  // For a listener whose sockets come here.
  static SocketOptions socket_options() { return {.coalesce = false}; }

  // An initiator. The host must have a TCP side.
  MpaConnection(Driver& driver, Observer& observer, const Target& target, Offer offer);
  // A responder, on a socket that a listener was offered.
  MpaConnection(Driver& driver, Observer& observer, SocketPtr offered);
  MpaConnection(const MpaConnection&) = delete;
  MpaConnection& operator=(const MpaConnection&) = delete;
  ~MpaConnection();

  void set_observer(Observer& observer) { observer_ = &observer; }
  const FourTuple& tuple() const { return socket_->tuple(); }
  std::optional<Tid> tid() const { return socket_->tid(); }
  // What the peer's frame says, up to the most that a QP can have. That most, if it says nothing.
  ReadDepths peer_read_depths() const;

  // Each is false unless a request waits. After a rejection the observer hears no more.
  bool accept(Offer offer);
  bool reject(wire::ConstBytes private_data);
  // Does nothing unless it is established. ended() follows once the peer has closed too.
  void close();

 private:
  enum class State : std::uint8_t { kDialling, kAwaitingFrame, kRequested, kEstablished, kEnded };

  void connected(Socket& socket) override;
  void received(Socket& socket, wire::ConstBytes data) override;
  void peer_closed(Socket& socket) override;
  void terminated(Socket& socket, wire::ConstBytes message) override;
  void closed(Socket& socket, OffloadStatus status) override;

  void dial();
  bool has_valid_header() const;
  // RFC 6581's part of the peer's frame, once that is whole. Empty if it is not enhanced.
  wire::ConstBytes enhanced_data() const;
  void take_frame();
  void send_frame(bool rejects, wire::ConstBytes private_data);
  void enter_rdma_mode();
  void end(int error, wire::ConstBytes private_data = {});
  void give_up(int error);
  // Not if the connection has gone by then, or is in another state.
  void after(Picoseconds delay, std::function<void()> action);

  Driver& driver_;
  Observer* observer_;
  std::optional<Target> target_;  // of an initiator
  Offer offer_;
  SocketPtr socket_;
  State state_ = State::kDialling;
  Picoseconds waited_;
  std::vector<std::uint8_t> frame_;  // the peer's
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace verbena::driver
