// The half of Socket that moves data and tells of readiness.

#include "verbena/host/rsocket/socket.hpp"

namespace verbena::rsocket {
namespace {

std::optional<std::size_t> unless_zero(std::size_t bytes) {
  return bytes != 0 ? std::optional(bytes) : std::nullopt;
}

}  // namespace

std::unique_lock<std::mutex> Socket::enter() {
  std::unique_lock lock(mutex_);
  require(state_ != State::kClosed, EBADF);
  progress();
  return lock;
}

void Socket::progress() {
  or_end([&] {
    if (stream_ && stream_->progress()) {
      wake_sleepers();
    }
  });
}

void Socket::wake_sleepers() const {
  for (const EventFd* alarm : alarms_) {
    alarm->signal();
  }
}

// False while the connection is still being made.
bool Socket::may_write() {
  require(state_ != State::kIdle && state_ != State::kListening, ENOTCONN);
  require(error_ == 0, error_);
  require(!stream_ || stream_->is_writing(), EPIPE);
  return state_ == State::kConnected;
}

std::optional<std::size_t> Socket::send(std::span<const std::uint8_t> data) {
  const auto lock = enter();
  if (!may_write()) {
    return std::nullopt;
  }
  return data.empty() ? 0 : unless_zero(stream_->send(data));
}

std::optional<std::size_t> Socket::place(std::span<const std::uint8_t> data, std::uint64_t offset) {
  const auto lock = enter();
  if (!may_write()) {
    return std::nullopt;
  }
  return data.empty() ? 0 : unless_zero(stream_->place(data, offset));
}

std::optional<std::size_t> Socket::receive(std::span<std::uint8_t> buffer, bool peek) {
  const auto lock = enter();
  require(state_ != State::kIdle && state_ != State::kListening, ENOTCONN);
  if (stream_ && stream_->has_data()) {
    const std::size_t bytes = stream_->peek(buffer);
    if (!peek) {
      or_end([&] { stream_->consume(bytes); });
    }
    return bytes;
  }
  if (buffer.empty() || (stream_ && !stream_->is_reading())) {
    return 0;
  }
  require(error_ == 0, error_);
  return std::nullopt;
}

void Socket::map(std::span<std::uint8_t> buffer, std::uint64_t offset) {
  const auto lock = enter();
  require(error_ == 0, error_);
  require(state_ == State::kAccepting || state_ == State::kConnected, ENOTCONN);
  stream_->map(buffer, offset);
}

void Socket::unmap(std::span<std::uint8_t> buffer) {
  const auto lock = enter();
  require(stream_.has_value(), ENOTCONN);
  stream_->unmap(buffer);
}

void Socket::shut_down(bool reading, bool writing) {
  const auto lock = enter();
  require(stream_ && state_ != State::kConnecting && error_ == 0, ENOTCONN);
  stream_->shut_down(reading, writing);
  wake_sleepers();
}

int Socket::option(int level, int name) {
  const auto lock = enter();
  if (level == SOL_SOCKET && name == SO_ERROR) {
    return error_;
  }
  return (stream_ ? stream_->options() : options_).get(level, name);
}

vrs_counters Socket::counters() {
  const auto lock = enter();
  return stream_ ? stream_->counters() : vrs_counters{};
}

unsigned Socket::readiness() const {
  constexpr unsigned kWritable = POLLOUT | kCanPlace;
  switch (state_) {
    case State::kIdle:
      return POLLHUP | kDrained;
    case State::kListening:
      return (accepted_ ? POLLIN : 0) | kDrained;
    case State::kConnecting:
      return kDrained;
    case State::kEnded:
      return POLLIN | POLLRDHUP | kWritable | POLLHUP | kDrained | kEstablished |
             (error_ != 0 ? POLLERR : 0);
    case State::kClosed:
      return POLLNVAL;
    case State::kAccepting:
    case State::kConnected:
      break;
  }
  const auto when = [](bool condition, unsigned events) { return condition ? events : 0; };
  const Stream& stream = *stream_;
  return when(stream.has_data(), POLLIN) | when(!stream.is_reading(), POLLIN | POLLRDHUP) |
         when(stream.can_send(), POLLOUT) | when(stream.can_place(), kCanPlace) |
         when(!stream.is_writing(), kWritable) |
         when(!stream.is_reading() && !stream.is_writing(), POLLHUP) |
         when(state_ == State::kConnected, kEstablished) |
         when(state_ == State::kConnected && stream.is_drained(), kDrained);
}

unsigned Socket::ready(unsigned events) {
  const std::lock_guard lock(mutex_);
  progress();
  return readiness() & events;
}

Socket::Descriptors Socket::watch(const EventFd* alarm) {
  const std::lock_guard lock(mutex_);
  // poll ignores a negative descriptor.
  Descriptors descriptors{-1, -1};
  if (state_ != State::kEnded && state_ != State::kClosed && !accepted_) {
    descriptors[0] = channel_->fd;
  }
  if (alarm != nullptr) {
    alarms_.push_back(alarm);
    if (state_ == State::kConnected) {
      descriptors[1] = stream_->queue_pair().descriptor();
      or_end([&] { stream_->queue_pair().arm(); });
    }
  }
  return descriptors;
}

void Socket::unwatch(const EventFd* alarm, bool cm_event, bool completion_event) {
  const std::lock_guard lock(mutex_);
  std::erase(alarms_, alarm);
  if (state_ == State::kClosed) {
    return;
  }
  or_end([&] {
    if (completion_event) {
      stream_->queue_pair().take_event();
      wake_sleepers();
    }
    if (cm_event) {
      take_cm_events();
    }
  });
}

}  // namespace verbena::rsocket
