#include "verbena/host/driver/iwarp/mpa_connection.hpp"

#include <cerrno>
#include <cstring>

#include "verbena/firmware/wire/cpl.hpp"
#include "verbena/firmware/wire/iwarp.hpp"
#include "verbena/host/driver/offload/offload_device.hpp"

namespace verbena::driver {
namespace {

constexpr std::uint32_t kMpaRevision = 1;
// A reply waits for the program at the other end.
constexpr Picoseconds kMpaTimeout = milliseconds(60'000);

int errno_for(OffloadStatus status, bool was_connected) {
  using enum OffloadStatus;
  switch (status) {
    case kNone:
    case kReset:
      return was_connected ? ECONNRESET : ECONNREFUSED;
    case kTcamFull:
      return ENOMEM;
    case kExists:
      return EADDRINUSE;
    case kArpMiss:
      return EHOSTUNREACH;
    default:
      return status >= kConnectTimeout && status <= kKeepaliveTimeout ? ETIMEDOUT : EIO;
  }
}

}  // namespace

MpaConnection::MpaConnection(Driver& driver, Observer& observer, const Target& target, Offer offer)
    : driver_(driver), observer_(&observer), target_(target), offer_(std::move(offer)) {
  dial();
}

MpaConnection::MpaConnection(Driver& driver, Observer& observer, SocketPtr offered)
    : driver_(driver), observer_(&observer), socket_(std::move(offered)) {
  socket_->accept(*this);
}

MpaConnection::~MpaConnection() {
  if (!reject({})) {
    close();
  }
}

void MpaConnection::dial() {
  const Target& to = target_.value();
  SocketOptions options = socket_options();
  options.sl = to.sl;
  socket_.reset();
  socket_ = OffloadDriver::of(driver_)->connect(to.address, to.port, *this, options, to.local_port);
}

bool MpaConnection::accept(Offer offer) {
  if (state_ != State::kRequested) {
    return false;
  }
  offer_ = std::move(offer);
  // First, because FPDUs may follow the reply at once.
  enter_rdma_mode();
  send_frame(false, offer_.private_data);
  after({}, [this] { observer_->established(*this, {}); });
  return true;
}

bool MpaConnection::reject(wire::ConstBytes private_data) {
  if (state_ != State::kRequested) {
    return false;
  }
  send_frame(true, private_data);
  socket_->close();
  state_ = State::kEnded;
  return true;
}

void MpaConnection::close() {
  if (state_ == State::kEstablished) {
    socket_->close();
  }
}

void MpaConnection::connected(Socket& /*socket*/) {
  state_ = State::kAwaitingFrame;
  after(kMpaTimeout, [this] { give_up(ETIMEDOUT); });
  if (target_) {
    send_frame(false, offer_.private_data);
  }
}

// Neither end may send more than its frame until the other has answered it.
void MpaConnection::received(Socket& /*socket*/, wire::ConstBytes data) {
  namespace mpa = wire::mpa;
  if (state_ != State::kAwaitingFrame) {
    return give_up(EPROTO);
  }
  frame_.insert(frame_.end(), data.begin(), data.end());
  const char* const key = target_ ? mpa::kReplyKey : mpa::kRequestKey;
  if (std::memcmp(frame_.data(), key, std::min(frame_.size(), mpa::kKeyBytes)) != 0) {
    return give_up(EPROTO);
  }
  if (frame_.size() < mpa::kFrameBytes) {
    return;
  }
  const std::size_t private_bytes = mpa::kPrivateLength.get(frame_);
  if (mpa::kRevision.get(frame_) != kMpaRevision || private_bytes > mpa::kMostPrivateBytes ||
      frame_.size() > mpa::kFrameBytes + private_bytes) {
    return give_up(EPROTO);
  }
  if (frame_.size() == mpa::kFrameBytes + private_bytes) {
    take_frame();
  }
}

void MpaConnection::take_frame() {
  // A copy, as the observer may destroy this.
  const std::vector<std::uint8_t> data(frame_.begin() + wire::mpa::kFrameBytes, frame_.end());
  if (!target_) {
    state_ = State::kRequested;
    observer_->requested(*this, data);
  } else if (wire::mpa::kRejected.get(frame_)) {
    end(ECONNREFUSED, data);
  } else {
    enter_rdma_mode();
    observer_->established(*this, data);
  }
}

void MpaConnection::send_frame(bool rejects, wire::ConstBytes private_data) {
  namespace mpa = wire::mpa;
  const auto settings = driver_.device.offload()->settings();
  std::vector<std::uint8_t> frame(mpa::kFrameBytes + private_data.size());
  std::memcpy(frame.data(), target_ ? mpa::kRequestKey : mpa::kReplyKey, mpa::kKeyBytes);
  mpa::kWantsMarkers.set(frame, settings.markers);
  mpa::kWantsCrc.set(frame, settings.crc || (!target_ && mpa::kWantsCrc.get(frame_)));
  mpa::kRejected.set(frame, rejects);
  mpa::kRevision.set(frame, kMpaRevision);
  mpa::kPrivateLength.set(frame, static_cast<std::uint32_t>(private_data.size()));
  std::ranges::copy(private_data, frame.begin() + mpa::kFrameBytes);
  socket_->send(frame);
}

// Each end asks for markers in what it receives. Either can ask for CRCs both ways.
void MpaConnection::enter_rdma_mode() {
  const auto settings = driver_.device.offload()->settings();
  RdmaBinding& binding = offer_.binding;
  binding.receive_markers = settings.markers;
  binding.send_markers = wire::mpa::kWantsMarkers.get(frame_);
  binding.crc = settings.crc || wire::mpa::kWantsCrc.get(frame_);
  socket_->enter_rdma_mode(binding);
  state_ = State::kEstablished;
}

void MpaConnection::peer_closed(Socket& /*socket*/) {
  end(state_ == State::kEstablished ? 0 : ECONNRESET);
}

void MpaConnection::terminated(Socket& /*socket*/, wire::ConstBytes message) {
  namespace fields = wire::cpl::rdma_terminate;
  if (fields::kControl.get(message) == fields::kQpLeft) {
    close();
  } else {
    end(ECONNABORTED);
  }
}

void MpaConnection::closed(Socket& /*socket*/, OffloadStatus status) {
  const int error = errno_for(status, state_ != State::kDialling);
  if (error == ECONNREFUSED && target_ && waited_ < target_->patience) {
    const Picoseconds pause = std::clamp(waited_, milliseconds(1), milliseconds(50));
    waited_ = waited_ + pause;
    return after(pause, [this] { dial(); });
  }
  end(error);
}

void MpaConnection::end(int error, wire::ConstBytes private_data) {
  if (std::exchange(state_, State::kEnded) != State::kEnded) {
    socket_->close();
    observer_->ended(*this, error, private_data);
  }
}

void MpaConnection::give_up(int error) {
  socket_->abort();
  end(error);
}

void MpaConnection::after(Picoseconds delay, std::function<void()> action) {
  driver_.device.call_at(
      driver_.device.now() + delay,
      [this, alive = std::weak_ptr(alive_), state = state_, action = std::move(action)] {
        if (!alive.expired() && state_ == state) {
          action();
        }
      });
}

}  // namespace verbena::driver
