#include "verbena/host/driver/offload/offload_file.hpp"

#include <cerrno>
#include <cstring>
#include <list>
#include <utility>

#include "verbena/host/driver/offload/abi.hpp"
#include "verbena/host/driver/offload/socket.hpp"

namespace verbena::driver::toe {
namespace {

using abi::Operation;

int errno_for(OffloadStatus status, bool was_connected) {
  switch (status) {
    case OffloadStatus::kNone:
      return 0;
    case OffloadStatus::kTcamFull:
      return ENOBUFS;
    case OffloadStatus::kReset:
      return was_connected ? ECONNRESET : ECONNREFUSED;
    case OffloadStatus::kExists:
      return EADDRINUSE;
    case OffloadStatus::kArpMiss:
      return EHOSTUNREACH;
    case OffloadStatus::kConnectTimeout:
    case OffloadStatus::kTransmitTimeout:
    case OffloadStatus::kPersistTimeout:
    case OffloadStatus::kFinWait2Timeout:
    case OffloadStatus::kKeepaliveTimeout:
      return ETIMEDOUT;
    default:
      return EIO;
  }
}

void require(bool condition, int error) {
  if (!condition) {
    throw FileError(error);
  }
}

SocketOptions options_in(const abi::Command& command) {
  const auto has = [&](std::uint32_t flag) { return (command.flags & flag) != 0; };
  require(command.sl < kServiceLevels && command.bytes <= abi::kMostReceiveBuffer &&
              (command.bytes == 0 || command.bytes >= abi::kLeastReceiveBuffer),
          EINVAL);
  return {.receive_buffer = command.bytes,
          .sl = has(abi::flag::kHasSl) ? std::optional(static_cast<Sl>(command.sl)) : std::nullopt,
          .nagle = has(abi::flag::kNagle),
          .delayed_ack = !has(abi::flag::kQuickAck),
          .keepalive = has(abi::flag::kKeepalive),
          .placement = has(abi::flag::kPlacement)};
}

template <class Response>
Outcome response_to(const abi::Command& command, const Response& response) {
  return {0, command.response, {reinterpret_cast<const char*>(&response), sizeof response}};
}

// A command does what it can at once, and then waits until conclude() has its outcome.
class OffloadFile final : public File, private Socket::Handler {
 public:
  OffloadFile(OffloadDriver& driver, const Opening& opening)
      : driver_(driver),
        device_(opening.driver.device),
        process_(opening.process),
        descriptor_(opening.descriptor) {}

  // As in Linux, unread data makes a reset of the close.
  ~OffloadFile() override {
    if (socket_ && unread_.empty()) {
      socket_->close();
    }
    for (const Waiting& waiting : waiting_) {
      waiting.done({EBADF});
    }
    stop_listening(EBADF);
  }

  void command(wire::ConstBytes data, Descriptor /*channel*/, Done done) override {
    abi::Command command;
    require(data.size() >= sizeof command, EINVAL);
    std::memcpy(&command, data.data(), sizeof command);
    if (command.operation >= Operation::kListen && command.operation <= Operation::kConnect) {
      open(command);
    } else {
      require(connected_, ENOTCONN);
      start(command, data.subspan(sizeof command));
    }
    waiting_.push_back({command, std::move(done), ++commands_});
    if (command.operation == Operation::kAwaitBuffer && command.timeout_us != 0) {
      device_.call_at(device_.now() + microseconds(command.timeout_us),
                      [file = std::weak_ptr(self_), number = commands_] {
                        if (const auto alive = file.lock()) {
                          (*alive)->time_out(number);
                        }
                      });
    }
    settle();
  }

 private:
  static constexpr std::uint32_t kSendBuffer = 1024 * 1024;
  static constexpr std::size_t kBacklog = 128;

  struct Waiting {
    abi::Command command;
    Done done;
    std::uint64_t number;
  };
  using Handle = std::weak_ptr<OffloadFile*>;

  void open(const abi::Command& command) {
    require(!opened_, EISCONN);
    if (command.operation == Operation::kConnect) {
      require(command.peer_port != TcpPort{}, EINVAL);
      socket_ = driver_.connect(command.peer, command.peer_port, *this, options_in(command),
                                command.local_port);
    } else if (command.operation == Operation::kListen) {
      listener_ = driver_.listen(command.local_port,
                                 {[this](SocketPtr socket) { offered(std::move(socket)); },
                                  [this](OffloadStatus status) { listening_changed(status); }},
                                 options_in(command));
      require(listener_ != nullptr, EADDRINUSE);
    } else {
      auto* const from = dynamic_cast<OffloadFile*>(process_.file(Descriptor{command.listener}));
      require(from != nullptr && from->listener_, EINVAL);
      from->acceptors_.emplace_back(self_);
      from->hand_over();
    }
    opened_ = true;
  }

  void start(const abi::Command& command, wire::ConstBytes data) {
    switch (command.operation) {
      case Operation::kSend:
        require(data.size() <= abi::kMostTransfer, EMSGSIZE);
        return require(socket_->send(data, (command.flags & abi::flag::kMore) != 0),
                       error_ != 0 ? error_ : EPIPE);
      case Operation::kReceive:
        return require(command.bytes > 0, EINVAL);
      case Operation::kShutdown:
        return socket_->close();
      case Operation::kAbort:
        return socket_->abort();
      case Operation::kPostBuffer:
        return post_buffer(command);
      case Operation::kCancelBuffers:
        return socket_->cancel_buffers();
      case Operation::kPlacementOff:
      case Operation::kPlacementOn:
        return socket_->set_placement(command.operation == Operation::kPlacementOn);
      case Operation::kFlush:
      case Operation::kAwaitEnd:
      case Operation::kAwaitBuffer:
        return;
      default:
        throw FileError(EINVAL);
    }
  }

  // One that is posted too late is simply not needed: kAwaitBuffer tells of the end.
  void post_buffer(const abi::Command& command) {
    require(command.bytes > 0 && command.bytes <= PlacementBuffer::kMostBytes, EINVAL);
    if (!peer_closed_ && !over_) {
      require(socket_->post_buffer({process_.memory(), command.address, command.bytes,
                                    (command.flags & abi::flag::kIgnorePush) == 0}),
              ENOBUFS);
      ++posted_;
    }
  }

  std::optional<Outcome> conclude(const abi::Command& command) {
    const auto once = [this](bool done) {
      return done    ? std::optional(Outcome{})
             : over_ ? std::optional(Outcome{error_})
                     : std::nullopt;
    };
    switch (command.operation) {
      case Operation::kListen:
        return listening_ ? response_to(command, abi::Ends{{.local_address = driver_.address(),
                                                            .local_port = listener_->port()}})
                          : once(false);
      case Operation::kAccept:
      case Operation::kConnect:
        return connected_ ? response_to(command, abi::Ends{socket_->tuple(),
                                                           raw(socket_->tid().value_or(Tid{}))})
                          : once(false);
      case Operation::kSend:
        return once(socket_->unacknowledged() < kSendBuffer);
      case Operation::kFlush:
        return once(socket_->unacknowledged() == 0);
      case Operation::kAwaitEnd:
        return once(false);
      case Operation::kReceive:
        return !unread_.empty() || peer_closed_ ? take_data(command) : once(false);
      case Operation::kAwaitBuffer:
        if (!returned_.empty() || peer_closed_) {
          return take_buffer(command);
        }
        return posted_ == 0 && !over_ ? Outcome{EINVAL} : once(false);
      default:
        return Outcome{};
    }
  }

  Outcome take_data(const abi::Command& command) {
    const auto bytes = static_cast<std::uint32_t>(
        std::min<std::size_t>(std::min(command.bytes, abi::kMostTransfer), unread_.size()));
    Outcome outcome =
        response_to(command, abi::Count{bytes, peer_closed_ && bytes == unread_.size()});
    outcome.response.resize(sizeof(abi::Count) + bytes);
    std::copy_n(unread_.begin(), bytes, &outcome.response[sizeof(abi::Count)]);
    unread_.erase(unread_.begin(), unread_.begin() + bytes);
    socket_->return_credits(bytes);
    return outcome;
  }

  Outcome take_buffer(const abi::Command& command) {
    abi::Count count;
    if (!returned_.empty()) {
      count.bytes = returned_.front();
      returned_.pop_front();
    }
    count.at_end = peer_closed_ && returned_.empty();
    return response_to(command, count);
  }

  void settle() {
    waiting_.remove_if([this](const Waiting& waiting) {
      const std::optional<Outcome> outcome = conclude(waiting.command);
      if (outcome) {
        waiting.done(*outcome);
      }
      return outcome.has_value();
    });
    update_readable();
  }

  // poll() finds it readable if kAccept, kReceive or kAwaitBuffer would not wait.
  void update_readable() {
    process_.set_readable(descriptor_, !backlog_.empty() || !unread_.empty() ||
                                           !returned_.empty() || peer_closed_ || over_);
  }

  void time_out(std::uint64_t number) {
    if (const auto found = std::ranges::find(waiting_, number, &Waiting::number);
        found != waiting_.end()) {
      found->done({ETIME});
      waiting_.erase(found);
    }
  }

  void fail(int error) {
    over_ = true;
    error_ = error;
    settle();
  }

  void offered(SocketPtr socket) {
    if (backlog_.size() < kBacklog) {
      backlog_.push_back(std::move(socket));
      hand_over();
    }
  }

  void hand_over() {
    std::erase_if(backlog_, [](const SocketPtr& socket) { return !socket->tid(); });
    for (; !backlog_.empty() && !acceptors_.empty(); acceptors_.pop_front()) {
      if (const auto acceptor = acceptors_.front().lock()) {
        OffloadFile& file = **acceptor;
        file.socket_ = std::move(backlog_.front());
        backlog_.pop_front();
        file.socket_->accept(file);
      }
    }
    update_readable();
  }

  void listening_changed(OffloadStatus status) {
    listening_ = status == OffloadStatus::kNone;
    if (listening_) {
      return settle();
    }
    fail(status == OffloadStatus::kArpMiss ? ENETDOWN : errno_for(status, false));
    stop_listening(error_);
  }

  void stop_listening(int error) {
    listener_.reset();
    backlog_.clear();
    for (const Handle& handle : std::exchange(acceptors_, {})) {
      if (const auto acceptor = handle.lock()) {
        (*acceptor)->fail(error);
      }
    }
  }

  void connected(Socket& /*socket*/) override {
    connected_ = true;
    settle();
  }
  void received(Socket& /*socket*/, wire::ConstBytes data) override {
    unread_.insert(unread_.end(), data.begin(), data.end());
    settle();
  }
  void buffer_returned(Socket& /*socket*/, std::uint32_t bytes) override {
    --posted_;
    returned_.push_back(bytes);
    settle();
  }
  void acknowledged(Socket& /*socket*/, std::uint32_t /*bytes*/) override { settle(); }
  void peer_closed(Socket& /*socket*/) override {
    peer_closed_ = true;
    settle();
  }
  void closed(Socket& /*socket*/, OffloadStatus status) override {
    fail(errno_for(status, connected_));
  }

  OffloadDriver& driver_;
  Device& device_;
  Process& process_;
  Descriptor descriptor_;
  std::shared_ptr<OffloadFile*> self_ = std::make_shared<OffloadFile*>(this);
  std::list<Waiting> waiting_;
  std::uint64_t commands_ = 0;
  bool opened_ = false;
  bool over_ = false;
  int error_ = 0;

  std::unique_ptr<Listener> listener_;
  bool listening_ = false;
  std::deque<SocketPtr> backlog_;
  std::deque<Handle> acceptors_;

  SocketPtr socket_;
  bool connected_ = false;
  bool peer_closed_ = false;
  std::deque<std::uint8_t> unread_;
  unsigned posted_ = 0;
  std::deque<std::uint32_t> returned_;
};

}  // namespace

std::unique_ptr<File> open_offload_file(const Opening& opening) {
  OffloadDriver* const driver = OffloadDriver::of(opening.driver);
  require(driver != nullptr, ENODEV);
  return std::make_unique<OffloadFile>(*driver, opening);
}

}  // namespace verbena::driver::toe
