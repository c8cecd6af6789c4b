#include "verbena/host/driver/pci/message_queues.hpp"

#include <stdexcept>
#include <string>

#include "verbena/firmware/regs/commands.hpp"
#include "verbena/firmware/regs/message_queue.hpp"

namespace verbena::driver {
namespace {

using entries::Entry;
using entries::Queue;

constexpr std::uint32_t kEntryBytes = entries::kBytesOf<Entry>;

// Each ring holds several of its largest entries, and more than is in flight during a round trip.
std::uint8_t log2_ring_bytes(Queue queue) {
  if (queue == Queue::kOffloadToNic || queue == Queue::kOffloadToHost) {
    return 20;
  }
  return queue == Queue::kEvents ? 16 : 13;
}

}  // namespace

MessageQueues::MessageQueues(PciSlot& slot) : slot_(slot) {
  stop();
}

void MessageQueues::start() {
  using namespace regs::message_queue;
  started_ = true;
  for (std::uint8_t index = 0; index < QueueMemory::kQueues; ++index) {
    const Queue queue{index};
    const std::uint64_t address = QueueMemory::address_of(queue);
    write_bar(slot_, AddressLow{static_cast<std::uint32_t>(address)}, index);
    write_bar(slot_, AddressHigh{static_cast<std::uint32_t>(address >> 32)}, index);
    write_bar(slot_, Control{true, log2_ring_bytes(queue), static_cast<std::uint8_t>(index / 2)},
              index);
    if (ends_[index].position != 0) {
      ring_doorbell(queue, ends_[index].position);
    }
  }
}

void MessageQueues::stop() {
  started_ = false;
  ends_ = {};
  for (std::uint8_t index = 0; index < QueueMemory::kQueues; ++index) {
    memory_->ring(Queue{index}) = RingMemory(log2_ring_bytes(Queue{index}));
  }
}

void MessageQueues::post(Queue queue, Entry entry, wire::ConstBytes body) {
  End& end = ends_[raw(queue)];
  entry.length = static_cast<std::uint32_t>(body.size());
  if (end.waiting.empty() && put(queue, entry, body)) {
    return ring_doorbell(queue, end.position);
  }
  end.waiting.push_back({entry, {body.begin(), body.end()}});
}

void MessageQueues::refill(Queue queue) {
  End& end = ends_[raw(queue)];
  const std::uint32_t before = end.position;
  while (!end.waiting.empty() && put(queue, end.waiting.front().entry, end.waiting.front().body)) {
    end.waiting.pop_front();
  }
  if (end.position != before) {
    ring_doorbell(queue, end.position);
  }
}

bool MessageQueues::put(Queue queue, Entry entry, wire::ConstBytes body) {
  RingMemory& ring = memory_->ring(queue);
  std::uint32_t& position = ends_[raw(queue)].position;
  if (const std::uint32_t taken = ring.nic_position(); position - taken <= ring.bytes()) {
    ring.release_before(taken);
  }
  const std::uint32_t end = position + entries::bytes_in_ring(entry);
  if (end - ring.released() > ring.bytes()) {
    return false;
  }
  // An entry can find the ring full only behind one that filled more than half of it, so the
  // interrupt that this asks for will bring it in.
  if (end - ring.released() > ring.bytes() / 2) {
    entry.flags = raw(entries::EntryFlag::kInterrupt);
  }
  ring.write(position, entries::encode(entry));
  ring.write(position + kEntryBytes, body);
  position = end;
  return true;
}

bool MessageQueues::take(Queue queue, Entry& entry, std::vector<std::uint8_t>& body) {
  RingMemory& ring = memory_->ring(queue);
  std::uint32_t& position = ends_[raw(queue)].position;
  const std::uint32_t unread = ring.nic_position() - position;
  if (unread == 0) {
    return false;
  }
  std::array<std::uint8_t, kEntryBytes> header{};
  ring.read(position, header);
  entry = entries::load<Entry>(header);
  if (unread > ring.bytes() || entry.length >= unread || entries::bytes_in_ring(entry) > unread) {
    throw std::runtime_error(std::string("a NIC wrote a malformed entry to its queue ") +
                             name_of(queue));
  }
  body.resize(entry.length);
  ring.read(position + kEntryBytes, body);
  position += entries::bytes_in_ring(entry);
  // The NIC is told only of whole pages, as it may write at once to what it is told of.
  const std::uint32_t released = ring.released();
  ring.release_before(position);
  if (ring.released() != released) {
    ring_doorbell(queue, ring.released());
  }
  return true;
}

void MessageQueues::ring_doorbell(Queue queue, std::uint32_t position) {
  if (started_) {
    write_bar(slot_, regs::message_queue::Doorbell{position}, raw(queue));
  }
}

}  // namespace verbena::driver
