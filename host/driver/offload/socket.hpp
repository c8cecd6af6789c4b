#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "verbena/firmware/regs/tcb_field.hpp"
#include "verbena/firmware/wire/host_memory.hpp"
#include "verbena/firmware/wire/offload_ids.hpp"
#include "verbena/firmware/wire/verbs_commands.hpp"

// Offloaded TCP connections, as the rest of a host sees them. OffloadDriver makes them.
namespace verbena::driver {

struct Driver;

// Such as 127.1.0.1.
inline std::string dotted(Ipv4Address address) {
  const auto byte = [=](unsigned shift) { return std::to_string(raw(address) >> shift & 0xFF); };
  return byte(24) + '.' + byte(16) + '.' + byte(8) + '.' + byte(0);
}

struct SocketOptions {
  std::uint32_t receive_buffer = 0;  // 0 for the host's default
  // For connect(). Without it the subnet administrator chooses.
  std::optional<Sl> sl;
  // For connect() on IPoIB, with `sl`: the peer's LID, if it is known already. ARP is not asked.
  std::optional<Lid> peer_lid;
  bool nagle = false;
  bool delayed_ack = true;
  bool keepalive = false;
  bool coalesce = true;
  // DDP: data waits on the card for post_buffer().
  bool placement = false;
};

// Where the card is to place data.
struct PlacementBuffer {
  static constexpr std::uint32_t kMostBytes = (1 << 22) - 1;

  std::shared_ptr<HostMemory> memory;
  std::uint64_t address = 0;
  std::uint32_t bytes = 0;
  bool ends_at_push = true;
};

// What RDMA_INIT binds a connection to.
struct RdmaBinding {
  ContextNumber qp{};
  ProtectionDomain domain{};
  ContextNumber send_cq{};
  ContextNumber receive_cq{};
  bool receive_markers = false;
  bool send_markers = false;
  bool crc = true;
  bool peer_may_read = true;
  bool peer_may_write = true;
  std::uint32_t outbound_reads = 0;  // ORD
  std::uint32_t inbound_reads = 0;   // IRD
};

// No call here calls a handler, and one that makes no sense in the socket's state does nothing.
class Socket {
 public:
  // A handler may call the socket, and may drop it.
  class Handler {
   public:
    virtual void connected(Socket& /*socket*/) {}
    // The window stays smaller by so much until return_credits().
    virtual void received(Socket& /*socket*/, wire::ConstBytes /*data*/) {}
    // The oldest posted buffer is the host's again, with so many bytes. The window has reopened.
    virtual void buffer_returned(Socket& /*socket*/, std::uint32_t /*bytes*/) {}
    virtual void acknowledged(Socket& /*socket*/, std::uint32_t /*bytes*/) {}
    // After all data. Posted buffers have been returned.
    virtual void peer_closed(Socket& /*socket*/) {}
    // In iWARP mode: the card's whole RDMA_TERMINATE.
    virtual void terminated(Socket& /*socket*/, wire::ConstBytes /*message*/) {}
    // The last call, also if it never connected. kNone if both ends closed in order; kReset for a
    // refusal too.
    virtual void closed(Socket& /*socket*/, OffloadStatus /*status*/) {}

   protected:
    ~Handler() = default;
  };

  // After close() the connection goes on to its end, unless more data comes. Otherwise it is
  // reset, or its SYN refused. Either way the handler hears no more.
  struct Drop {
    void operator()(Socket* socket) const { socket->drop(); }
  };

  // The most that may be unacknowledged. A sender should keep to far less.
  static constexpr std::uint32_t kMostUnacknowledged = 1 << 26;

  // For a socket that a listener was offered. To reject it, drop it.
  virtual void accept(Handler& handler) = 0;
  virtual void set_handler(Handler& handler) = 0;

  virtual const FourTuple& tuple() const = 0;
  // While the card has one for it.
  virtual std::optional<Tid> tid() const = 0;
  virtual std::uint32_t unacknowledged() const = 0;

  // Copies the data. With `more`, a short segment waits for the next call. False, and nothing is
  // taken, before connected(), after close() or a failure, or past kMostUnacknowledged.
  virtual bool send(wire::ConstBytes data, bool more = false) = 0;
  // They are passed on in batches.
  virtual void return_credits(std::uint32_t bytes) = 0;
  // Sends a FIN after all data. Receiving goes on.
  virtual void close() = 0;
  // Sends a reset. closed() follows, with kReset.
  virtual void abort() = 0;

  // These need SocketOptions::placement and a connection. False if two are posted already, the
  // peer has closed, a cancel is under way, or the card has no page pods left.
  virtual bool post_buffer(const PlacementBuffer& buffer) = 0;
  // Each posted buffer is returned with what it has.
  virtual void cancel_buffers() = 0;
  // While it is off, data comes through received().
  virtual void set_placement(bool on) = 0;

  // The peer's FPDUs begin after what received() has given, and all credits go back.
  virtual void enter_rdma_mode(const RdmaBinding& binding) = 0;

 protected:
  ~Socket() = default;
  virtual void drop() = 0;
};

using SocketPtr = std::unique_ptr<Socket, Socket::Drop>;

// It listens until it is destroyed, which its own callbacks may do.
class Listener {
 public:
  struct Callbacks {
    // A SYN, which waits for Socket::accept().
    std::function<void(SocketPtr)> offered;
    // Optional. With kNone once the card listens; with a failure if it does not, or no longer.
    std::function<void(OffloadStatus)> changed;
  };

  virtual ~Listener() = default;
  virtual TcpPort port() const = 0;
};

// A host's driver for its card's TCP side. It must outlast its sockets and listeners.
class OffloadDriver {
 public:
  using Done = std::function<void(OffloadStatus)>;
  using TcbAnswer = std::function<void(OffloadStatus, const regs::tcb::Words&)>;

  // It is made on first use, and then brings its interface up. Null if the chip has no TCP side.
  static OffloadDriver* of(Driver& driver);

  virtual ~OffloadDriver() = default;

  // Calls `done` later, once the interface is up or has failed to come up (kArpMiss). connect() and
  // listen() wait for this by themselves.
  virtual void bring_up(Done done) = 0;
  virtual bool is_up() const = 0;
  virtual Ipv4Address address() const = 0;

  // Every failure comes through closed(). A local port of 0 is any that is free.
  virtual SocketPtr connect(Ipv4Address peer, TcpPort port, Socket::Handler& handler,
                            const SocketOptions& options = {}, TcpPort local_port = {}) = 0;
  // Null if the port has a listener. Port 0 is any that is free.
  virtual std::unique_ptr<Listener> listen(TcpPort port, Listener::Callbacks callbacks,
                                           const SocketOptions& options = {}) = 0;

  // GET_TCB and SET_TCB_FIELD. They answer later; `done` is optional.
  virtual void get_tcb(Tid tid, TcbAnswer answer) = 0;
  virtual void set_tcb(Tid tid, const regs::tcb::Update& update, Done done = {}) = 0;

  virtual void chip_was_reset() = 0;
};

}  // namespace verbena::driver
