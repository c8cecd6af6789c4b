#include "verbena/host/driver/iwarp/mpa_connection.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "verbena/firmware/wire/cpl.hpp"
#include "verbena/firmware/wire/iwarp.hpp"
#include "verbena/host/driver/offload/offload_device.hpp"

namespace verbena::driver {
namespace {

namespace enhanced = wire::mpa::enhanced;

constexpr std::uint32_t kFirstMpaRevision = 1;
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

bool is_enhanced(wire::ConstBytes frame) {
  return wire::mpa::kRevision.get(frame) == enhanced::kRevision && wire::mpa::kEnhanced.get(frame);
}

// Like siw, it prefers a write, and proposes one to an initiator that offers only a Send.
bool chooses_read_rtr(wire::ConstBytes request) {
  return enhanced::kPeerToPeer.get(request) && enhanced::kReadRtr.get(request) &&
         !enhanced::kWriteRtr.get(request);
}

// RFC 6581, 9.1: neither end may have more reads outstanding than the other takes.
void negotiate_read_depths(wire::ConstBytes request, RdmaBinding& binding) {
  binding.outbound_reads = std::min(binding.outbound_reads, enhanced::kIrd.get(request));
  if (const std::uint32_t ord = enhanced::kOrd.get(request); ord != enhanced::kNotNegotiated) {
    binding.inbound_reads =
        std::max(binding.inbound_reads, std::min<std::uint32_t>(ord, kMaxReadsOutstanding));
  }
  if (chooses_read_rtr(request)) {
    binding.inbound_reads = std::max(binding.inbound_reads, 1U);
  }
}

void write_enhanced_reply(wire::ConstBytes request, const RdmaBinding& binding, wire::Bytes reply) {
  const auto answer = [](std::uint32_t asked, std::uint32_t ours) {
    return asked == enhanced::kNotNegotiated ? asked : ours;
  };
  enhanced::kIrd.set(reply, answer(enhanced::kOrd.get(request), binding.inbound_reads));
  enhanced::kOrd.set(reply, answer(enhanced::kIrd.get(request), binding.outbound_reads));
  if (enhanced::kPeerToPeer.get(request)) {
    enhanced::kPeerToPeer.set(reply, true);
    (chooses_read_rtr(request) ? enhanced::kReadRtr : enhanced::kWriteRtr).set(reply, true);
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
  options.peer_lid = to.lid;
  socket_.reset();
  socket_ = OffloadDriver::of(driver_)->connect(to.address, to.port, *this, options, to.local_port);
}

bool MpaConnection::accept(Offer offer) {
  if (state_ != State::kRequested) {
    return false;
  }
  offer_ = std::move(offer);
  if (is_enhanced(frame_)) {
    negotiate_read_depths(enhanced_data(), offer_.binding);
  }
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
  if (!has_valid_header() || frame_.size() > mpa::kFrameBytes + private_bytes) {
    return give_up(EPROTO);
  }
  if (frame_.size() == mpa::kFrameBytes + private_bytes) {
    take_frame();
  }
}

// Our request is not enhanced, so its reply may not be.
bool MpaConnection::has_valid_header() const {
  const std::uint32_t revision = wire::mpa::kRevision.get(frame_);
  const std::size_t private_bytes = wire::mpa::kPrivateLength.get(frame_);
  return revision >= kFirstMpaRevision && revision <= enhanced::kRevision &&
         private_bytes <= wire::mpa::kMostPrivateBytes &&
         (!is_enhanced(frame_) || (!target_ && private_bytes >= enhanced::kBytes));
}

wire::ConstBytes MpaConnection::enhanced_data() const {
  if (frame_.size() < wire::mpa::kFrameBytes + enhanced::kBytes || !is_enhanced(frame_)) {
    return {};
  }
  return wire::ConstBytes(frame_).subspan(wire::mpa::kFrameBytes, enhanced::kBytes);
}

MpaConnection::ReadDepths MpaConnection::peer_read_depths() const {
  const auto depth = [data = enhanced_data()](wire::Field<> field) {
    return static_cast<std::uint8_t>(std::min<std::uint32_t>(
        data.empty() ? enhanced::kNotNegotiated : field.get(data), kMaxReadsOutstanding));
  };
  return {depth(enhanced::kIrd), depth(enhanced::kOrd)};
}

void MpaConnection::take_frame() {
  const wire::ConstBytes rest =
      wire::ConstBytes(frame_).subspan(wire::mpa::kFrameBytes + enhanced_data().size());
  // A copy, as the observer may destroy this.
  const std::vector<std::uint8_t> data(rest.begin(), rest.end());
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
  std::vector<std::uint8_t> frame(mpa::kFrameBytes + enhanced_data().size());
  std::memcpy(frame.data(), target_ ? mpa::kRequestKey : mpa::kReplyKey, mpa::kKeyBytes);
  mpa::kWantsMarkers.set(frame, settings.markers);
  mpa::kWantsCrc.set(frame, settings.crc || (!target_ && mpa::kWantsCrc.get(frame_)));
  mpa::kRejected.set(frame, rejects);
  mpa::kRevision.set(frame, target_ ? kFirstMpaRevision : mpa::kRevision.get(frame_));
  if (!enhanced_data().empty()) {
    mpa::kEnhanced.set(frame, true);
    write_enhanced_reply(enhanced_data(), offer_.binding,
                         wire::Bytes(frame).subspan(mpa::kFrameBytes));
  }
  frame.insert(frame.end(), private_data.begin(), private_data.end());
  mpa::kPrivateLength.set(frame, static_cast<std::uint32_t>(frame.size() - mpa::kFrameBytes));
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
