// How loaded the port is, and the messages that tell of a load further on.

#include <algorithm>

#include "verbena/rtl_models/link/port.hpp"

namespace verbena::link {

Blocks Port::queued_blocks() const {
  std::uint32_t blocks = 0;
  for (const OutputLane& lane : lanes()) {
    blocks += raw(lane.blocks());
  }
  return Blocks{blocks};
}

Picoseconds Port::backlog() const {
  return std::max(wire_free_at_ - context_.calendar.now(), Picoseconds{}) +
         time_on_wire(kBlockBytes) * raw(queued_blocks());
}

void Port::send_load(const wire::LoadMessage& message) {
  if (link_up()) {
    // Only the latest word on a range matters.
    std::erase_if(load_messages_, [&message](const wire::LoadMessage& old) {
      return old.first == message.first && old.last == message.last;
    });
    load_messages_.push_back(message);
    request_update(kLoadDue);
  }
}

void Port::send_load_messages() {
  for (const wire::LoadMessage& message : load_messages_) {
    sim::LinkFrame frame{.kind = sim::LinkFrame::Kind::kLoad, .port = number_, .load = message};
    owner_.put_on_wire(frame, wire_free_at_);
    wire_free_at_ += time_on_wire(wire::LoadMessage::kBytes);
  }
  load_messages_.clear();
}

void Port::load_arrived(wire::LoadMessage message) {
  if (link_up()) {
    owner_.load_heard(*this, message);
  }
}

}  // namespace verbena::link
