#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "verbena/firmware/wire/headers.hpp"
#include "verbena/firmware/wire/sa.hpp"
#include "verbena/firmware/wire/units.hpp"
#include "verbena/firmware/wire/work_request.hpp"
#include "verbena/rtl_models/sim/partition.hpp"
#include "verbena/rtl_models/sim/time_label.hpp"

namespace verbena::link {
class Port;
}

namespace verbena::sim {

struct Packet;

// The room that a packet takes in an input buffer of the node that has it.
struct BufferHold {
  link::Port* port = nullptr;  // null if it takes none
  Packet* original = nullptr;  // for a multicast copy: the packet that counts the copies
  std::uint16_t blocks = 0;
  Vl vl{};
};

// An InfiniBand packet, as header fields in place of bytes. It has three kinds of member:
//
// - Wire content, which alone may decide what a node does with the packet.
// - Labels, which travel with it for measurement only.
// - Local state of the node that has it now, which means nothing to the next node.
//
// What a switch touches shares the first cache line.
struct alignas(64) PacketCore {
  // Local state.
  Packet* next = nullptr;        // in its queue
  Packet* next_input = nullptr;  // at the head of a queue: the head of the next input's queue
  Picoseconds tail_at;           // when its last byte reaches this node
  [[no_unique_address]] BufferHold hold;  // the next two members fill its padding
  std::uint16_t input = 0;       // its source within the node: a port, or one of a NIC's senders
  std::uint16_t copies = 0;      // of a multicast original: those that have yet to leave
  PortNumber output{};           // while a switch holds it back
  std::uint16_t bit_errors = 0;  // with which it is arriving

  // Wire content: the LRH, and the BTH's P_Key.
  Lid dlid{};
  Lid slid{};
  std::uint16_t bytes = 0;  // LRH to VCRC
  PKey pkey = kDefaultPKey;
  Vl vl{};
  Sl sl{};
  bool global = false;  // it has a GRH

  // Labels.
  bool is_data = false;     // it is counted in the totals: see carries_data()
  Picoseconds sent_at;      // when its first byte left its source
  TrafficTag tag = kNoTag;  // the sender of a scenario's flow

  // Wire content: the BTH and the short extended headers.
  Qpn destination_qp{};
  Qpn source_qp{};  // only a datagram has it on the wire
  std::uint32_t qkey = 0;
  std::uint32_t psn = 0;
  std::uint32_t immediate_or_msn = 0;  // a packet has at most one of ImmDt, IETH and AETH
  std::uint16_t payload_bytes = 0;
  wire::Opcode opcode = wire::Opcode::kUdSendOnly;
  wire::Syndrome syndrome{};
  bool ack_request = false;
  bool solicited = false;
  bool may_reorder = false;  // switches may route it adaptively
  std::uint8_t marks = 0;    // FECN and the others of wire/congestion.hpp

  TimeLabel offered_at;  // a label: when its message arrived at the sender

  std::shared_ptr<std::uint8_t[]> payload;  // wire content; null stands for zeros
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

  bool is_datagram() const { return wire::service_of(opcode) == wire::Service::kUd; }
  bool is_management() const {
    return vl == kManagementVl ||
           (destination_qp <= kGeneralServicesQp && opcode != wire::Opcode::kCnp);
  }
  // True for hosts' requests and read responses; false for MADs, ACKs and congestion notices.
  bool carries_data() const {
    return !is_management() && opcode != wire::Opcode::kCnp && !wire::is_acknowledgement(opcode);
  }
  // LRH to ICRC, in 4-byte words.
  std::uint32_t words() const { return bytes / 4U; }
  wire::ConstBytes data() const { return {payload ? payload.get() : kZeros.data(), payload_bytes}; }
  // Call it last: `bytes` also depends on the opcode and the GRH.
  void set_payload_size(std::uint32_t size) {
    payload_bytes = static_cast<std::uint16_t>(size);
    bytes = static_cast<std::uint16_t>(wire::packet_bytes(size, false, global) +
                                       wire::extended_header_bytes(opcode));
  }

  // As long as the longest packet that an LRH can describe.
  static const std::array<std::uint8_t, 8192> kZeros;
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

// Owns every packet. Whoever ends a packet's life gives it back. Copies of a pool share its
// packets. Each partition keeps some free ones, so that its thread seldom takes a lock.
class PacketPool {
 public:
  PacketPool();

  Packet& take() {
    FreePackets& free = free_packets();
    if (free.first == nullptr) {
      refill(free);
    }
    Packet& packet = *free.first;
    free.first = packet.next;
    --free.count;
    packet.next = nullptr;
    return packet;
  }

  void give_back(Packet& packet) {
    FreePackets& free = free_packets();
    if (free.count == kChainPackets) {
      set_chain_aside(free);
    }
    static_cast<PacketCore&>(packet) = {.next = free.first};
    free.first = &packet;
    ++free.count;
  }

  // Counts the live data packets one by one, so that it checks the chips' own counters.
  std::uint64_t count_data_packets() const;

 private:
  struct Store;

  static constexpr std::uint32_t kChainPackets = 512;

  FreePackets& free_packets() {
    return running_partition != nullptr ? running_partition->free_packets : free_between_windows();
  }
  FreePackets& free_between_windows();
  void refill(FreePackets& free);
  void set_chain_aside(FreePackets& free);

  std::shared_ptr<Store> store_;
};

}  // namespace verbena::sim
