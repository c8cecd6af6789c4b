#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "verbena/firmware/wire/headers.hpp"
#include "verbena/firmware/wire/sa.hpp"
#include "verbena/firmware/wire/units.hpp"
#include "verbena/firmware/wire/work_request.hpp"
#include "verbena/rtl_models/sim/prefetch.hpp"

namespace verbena::chip {
class QueuePair;
}

namespace verbena::link {
class Port;
}

namespace verbena::sim {

struct Packet;

// The room that a packet takes in an input buffer.
struct BufferHold {
  link::Port* port = nullptr;  // null if it takes none
  Packet* original = nullptr;  // for a multicast copy: the packet that counts the copies
  std::uint16_t blocks = 0;
  Vl vl{};
};

// A packet as fields, not bytes. What a switch touches comes first, to share a cache line.
struct alignas(64) PacketCore {
  Packet* next = nullptr;        // in its queue
  Packet* next_input = nullptr;  // at the head of a queue: the head of the next input's
  Picoseconds tail_at;           // when its last byte reaches the chip that has it
  BufferHold hold;
  Lid dlid{};
  Lid slid{};
  std::uint16_t bytes = 0;  // LRH to VCRC
  std::uint16_t input = 0;  // its source within the chip: a port, or a send queue
  PKey pkey = kDefaultPKey;
  std::uint16_t copies = 0;  // of a multicast original: those that have yet to leave
  Vl vl{};
  Sl sl{};
  bool is_data = false;  // a host's traffic that has left its NIC, and is counted in the totals
  bool global = false;   // it has a GRH

  Picoseconds sent_at;  // when its first byte left its source
  // Null unless the transport engine made it. A flow's packets find their context by it.
  chip::QueuePair* origin = nullptr;
  TrafficTag tag = kNoTag;
  Qpn destination_qp{};
  Qpn source_qp{};
  std::uint32_t qkey = 0;
  std::uint32_t psn = 0;
  std::uint32_t immediate_or_msn = 0;  // no packet has both an ImmDt and an AETH
  std::uint16_t payload_bytes = 0;
  wire::Opcode opcode = wire::Opcode::kUdSendOnly;
  wire::Syndrome syndrome{};
  bool ack_request : 1 = false;
  bool solicited : 1 = false;
  std::uint8_t marks = 0;                   // FECN and the others of wire/congestion.hpp
  bool staged = false;                      // it waits in the NIC that made it
  PortNumber output{};                      // while a switch holds it back
  std::shared_ptr<std::uint8_t[]> payload;  // null when nobody looks: zeros
};

// Most packets never touch this last cache line. A field means something only if the packet has
// its header, and the pool does not clear it.
struct Packet : PacketCore {
  Gid sgid;
  Gid dgid;
  std::uint64_t address = 0;
  std::uint64_t atomic_data = 0;  // to swap in or to add; in a response, the original
  std::uint64_t compare = 0;
  std::uint32_t rkey = 0;
  std::uint32_t dma_length = 0;

  void prefetch_core() const {
    prefetch(&next);
    prefetch(&sent_at);
  }

  bool is_datagram() const { return wire::service_of(opcode) == wire::Service::kUd; }
  // LRH to ICRC, in 4-byte words.
  std::uint32_t words() const { return bytes / 4U; }
  wire::ConstBytes data() const { return {payload.get(), payload ? payload_bytes : 0U}; }
  // Call it last: `bytes` also depends on the opcode and the GRH.
  void set_payload_size(std::uint32_t size) {
    payload_bytes = static_cast<std::uint16_t>(size);
    bytes = static_cast<std::uint16_t>(wire::packet_bytes(size, false, global) +
                                       wire::extended_header_bytes(opcode));
  }
};
static_assert(sizeof(PacketCore) == 128 && sizeof(Packet) == 192);

// Packets in order of arrival.
class PacketQueue {
 public:
  bool empty() const { return first_ == nullptr; }
  unsigned size() const { return size_; }
  Packet& front() const { return *first_; }

  void push(Packet& packet) {
    packet.next = nullptr;
    (first_ == nullptr ? first_ : last_->next) = &packet;
    last_ = &packet;
    ++size_;
  }

  Packet& pop() {
    Packet& packet = *first_;
    first_ = packet.next;
    --size_;
    return packet;
  }

 private:
  Packet* first_ = nullptr;
  Packet* last_ = nullptr;
  unsigned size_ = 0;
};

// Owns every packet. Whoever ends a packet's life gives it back.
class PacketPool {
 public:
  Packet& take() {
    if (free_ == nullptr) {
      grow();
    }
    Packet& packet = *free_;
    free_ = packet.next;
    packet.next = nullptr;
    if (free_ != nullptr) {
      free_->prefetch_core();
    }
    return packet;
  }

  void give_back(Packet& packet) {
    static_cast<PacketCore&>(packet) = {.next = free_};
    free_ = &packet;
  }

  // Counts the live data packets one by one, so that it checks the chips' own counters.
  std::uint64_t count_data_packets() const;

 private:
  void grow();

  Packet* free_ = nullptr;
  std::vector<std::vector<Packet>> slabs_;
};

}  // namespace verbena::sim
