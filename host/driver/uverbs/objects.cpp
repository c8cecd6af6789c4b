#include "verbena/host/driver/uverbs/objects.hpp"

#include <bit>
#include <utility>

namespace verbena::driver {

RingSpace::Ring RingSpace::allocate(std::uint32_t entries, std::uint32_t entry_bytes) {
  constexpr std::uint32_t kPage = 1 << 16;  // the largest that Linux uses
  Ring ring;
  ring.place.log2_slots = static_cast<std::uint8_t>(std::bit_width(std::max(entries, 1U)));
  ring.place.log2_slot_bytes = static_cast<std::uint8_t>(std::bit_width(entry_bytes - 1));
  const std::uint32_t bytes =
      entries::kBytesOf<entries::RingHeader> + (ring.place.slot_bytes() << ring.place.log2_slots);
  ring.mapping.size = (bytes + kPage - 1) / kPage * kPage;
  if (const auto freed = free_.extract(ring.mapping.size)) {
    ring.mapping.offset = freed.mapped();
  } else {
    require(ring.mapping.size <= Process::kMappableBytes - used_, ENOMEM);
    ring.mapping.offset = std::exchange(used_, used_ + ring.mapping.size);
  }
  ring.place.address = base_ + ring.mapping.offset;

  const std::array<std::uint32_t, entries::kBytesOf<entries::RingHeader> / 4> header{
      ring.place.log2_slot_bytes, ring.place.capacity()};
  if (!memory_->write(ring.place.address,
                      std::bit_cast<std::array<std::uint8_t, sizeof header>>(header),
                      HostMemory::Purpose::kOther)) {
    release(ring.mapping);
    throw FileError(EFAULT);
  }
  return ring;
}

void EventStream::post(std::string record) {
  if (queue_) {
    ++posted_;
    queue_->post({std::move(record), this});
  }
}

std::uint32_t EventStream::finish() {
  if (const auto queue = std::exchange(queue_, nullptr)) {
    posted_ -= static_cast<std::uint32_t>(queue->withdraw(this));
  }
  return posted_;
}

void Object::stop_using() {
  for (const std::shared_ptr<Object>& other : std::exchange(used, {})) {
    --other->users;
  }
}

void Object::use(std::shared_ptr<Object> other) {
  ++other->users;
  used.push_back(std::move(other));
}

Context::~Context() {
  for (const Mapping& ring : rings) {
    ring_space->release(ring);
  }
  device.free_number(kind, number);
}

RingSpace::Ring Context::add_ring(const std::shared_ptr<RingSpace>& space, std::uint32_t entries,
                                  std::uint32_t entry_bytes) {
  ring_space = space;
  const RingSpace::Ring ring = space->allocate(entries, entry_bytes);
  rings.push_back(ring.mapping);
  return ring;
}

void Context::event(std::optional<AsyncEvent> async) {
  if (async) {
    async_events.post(async_record(user_handle, *async));
  } else {
    completion_events.post(bytes_of(ib_uverbs_comp_event_desc{user_handle}));
  }
}

void Context::file_closed() {
  async_events.finish();
  completion_events.finish();
}

void Qp::file_closed() {
  Context::file_closed();
  on_error = {};
}

void Qp::event(std::optional<AsyncEvent> async) {
  if (async == AsyncEvent::kLastWorkReached) {
    if (on_error) {
      on_error();
    }
    if (!has_srq) {
      return;  // as in Linux, the program gets this event only with an SRQ
    }
  }
  const bool drained = async == AsyncEvent::kSendQueueDrained;
  draining = draining && !drained;
  if (!drained || notify_when_drained) {
    Context::event(async);
  }
}

}  // namespace verbena::driver
