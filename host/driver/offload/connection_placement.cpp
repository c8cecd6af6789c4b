// A connection's two DDP buffers.

#include "verbena/firmware/regs/tcb.hpp"
#include "verbena/host/driver/offload/adapter.hpp"
#include "verbena/host/driver/offload/connection.hpp"

namespace verbena::driver::toe {
namespace {

namespace tcb = regs::tcb;

struct BufferFields {
  tcb::Field tag, offset, length, valid, ignores_push;
};
constexpr std::array<BufferFields, 2> kBufferFields{
    {{tcb::kRxDdpBuf0Tag, tcb::kRxDdpBuf0Offset, tcb::kRxDdpBuf0Len, tcb::kDdpBuf0Valid,
      tcb::kDdpPushDisable0},
     {tcb::kRxDdpBuf1Tag, tcb::kRxDdpBuf1Offset, tcb::kRxDdpBuf1Len, tcb::kDdpBuf1Valid,
      tcb::kDdpPushDisable1}}};

// Of two fields that start in the same word.
constexpr tcb::Update operator|(const tcb::Update& one, const tcb::Update& other) {
  return {one.word, one.mask | other.mask, one.value | other.value};
}

constexpr tcb::Update kNoBuffers =
    tcb::kDdpBuf0Valid.becomes(0) | tcb::kDdpBuf1Valid.becomes(0) | tcb::kDdpActiveBuf.becomes(0);

}  // namespace

bool OffloadedConnection::post_buffer(const PlacementBuffer& buffer) {
  if (stage_ != Stage::kOpen || !options_.placement || rdma_ || peer_closed_ || buffer.bytes == 0 ||
      buffer.bytes > PlacementBuffer::kMostBytes) {
    return false;
  }
  if (!buffers_) {
    buffers_ = std::make_unique<Buffers>();
  }
  const std::optional<PagePods::Mapping> mapping = buffers_->count < 2 && !buffers_->cancelling
                                                       ? adapter_.page_pods().map(tid_, buffer)
                                                       : std::nullopt;
  if (!mapping) {
    return false;
  }
  const unsigned slot = (buffers_->oldest + buffers_->count++) % 2;
  buffers_->slots[slot] = {*mapping};
  const BufferFields& fields = kBufferFields[slot];
  set(fields.tag, mapping->tag);
  set(fields.offset, 0);
  set(fields.length, buffer.bytes);
  adapter_.set_tcb(
      tid_, fields.ignores_push.becomes(buffer.ends_at_push ? 0 : 1) | fields.valid.becomes(1), {});
  return true;
}

void OffloadedConnection::cancel_buffers() {
  if (stage_ != Stage::kOpen || !buffers_ || buffers_->count == 0 || buffers_->cancelling) {
    return;
  }
  buffers_->cancelling = true;
  adapter_.set_tcb(tid_, kNoBuffers, {});
  adapter_.get_tcb(tid_, [self = self_](OffloadStatus status, const tcb::Words& words) {
    if (status == OffloadStatus::kNone) {
      self->cancelled(words);
    }
  });
}

// The card fills only the oldest, so the other has nothing.
void OffloadedConnection::cancelled(const tcb::Words& words) {
  if (stage_ != Stage::kOpen || !buffers_) {
    return;
  }
  if (buffers_->count > 0) {
    fill_oldest(kBufferFields[buffers_->oldest].offset.get(words));
  }
  while (buffers_ && buffers_->count > 1) {
    return_oldest();
  }
  if (!buffers_) {
    return;
  }
  // From the last one's callback the user may post again, and the card is back at buffer 0.
  buffers_->cancelling = false;
  buffers_->slots[1] = buffers_->slots[buffers_->oldest];
  buffers_->oldest = buffers_->count;
  if (buffers_->count == 1) {
    return_oldest();
  }
}

// What the buffers have comes first, so they are cancelled first.
void OffloadedConnection::set_placement(bool on) {
  if (stage_ == Stage::kOpen && options_.placement && !rdma_) {
    if (!on) {
      cancel_buffers();
    }
    set(tcb::kDdpOff, on ? 0 : 1);
  }
}

void OffloadedConnection::placed(wire::ConstBytes message) {
  namespace data = wire::cpl::rx_data_ddp;
  const bool has_data = wire::cpl::kOpcode.get(message) == wire::cpl::Opcode::kRxDataDdp;
  const wire::cpl::DdpReport report =
      has_data ? data::kReport : wire::cpl::rx_ddp_complete::kReport;
  // Nobody is there to receive, or the TCB was changed behind the driver's back.
  if (!buffers_ || buffers_->count == 0 || report.buffer().get(message) != buffers_->oldest) {
    return abort();
  }
  if (has_data) {
    fill_oldest(report.offset().get(message) + data::kLength.get(message));
  }
  if (report.complete().get(message)) {
    return_oldest();
  }
}

void OffloadedConnection::fill_oldest(std::uint32_t offset) {
  Buffers::Posted& posted = buffers_->slots[buffers_->oldest];
  const std::uint32_t bytes =
      std::clamp(offset, posted.filled, posted.mapping.bytes) - posted.filled;
  posted.filled += bytes;
  receive_next_ += bytes;
  held_ += bytes;
  return_credits(bytes);
}

void OffloadedConnection::return_oldest() {
  const Buffers::Posted posted = buffers_->slots[buffers_->oldest];
  buffers_->oldest ^= 1U;
  --buffers_->count;
  adapter_.page_pods().unmap(posted.mapping);
  handler_->buffer_returned(*this, posted.filled);
}

void OffloadedConnection::return_buffers() {
  while (buffers_ && buffers_->count > 0) {
    return_oldest();
  }
}

void OffloadedConnection::abandon_buffers() {
  const std::unique_ptr<Buffers> buffers = std::move(buffers_);
  if (!buffers || buffers->count == 0) {
    return;
  }
  if (stage_ == Stage::kOpen) {
    adapter_.set_tcb(tid_, kNoBuffers, {});
  }
  for (unsigned index = 0; index < buffers->count; ++index) {
    adapter_.page_pods().unmap(buffers->slots[(buffers->oldest + index) % 2].mapping);
  }
}

}  // namespace verbena::driver::toe
