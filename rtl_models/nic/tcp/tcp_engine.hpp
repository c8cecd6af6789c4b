#pragma once

#include <deque>
#include <map>
#include <memory>

#include "verbena/rtl_models/blocks/tcb_memory/tcb_memory.hpp"
#include "verbena/rtl_models/nic/tcp/byte_ring.hpp"
#include "verbena/rtl_models/nic/tcp/segment.hpp"
#include "verbena/rtl_models/nic/tcp/tcb.hpp"
#include "verbena/rtl_models/nic/tcp/timers.hpp"
#include "verbena/rtl_models/nic/tcp/uplink/uplink.hpp"

namespace verbena::offload {

// What follows the bytes that are given to send.
enum class Boundary : std::uint8_t {
  kMore,    // more bytes, soon
  kPush,    // perhaps nothing
  kRecord,  // likewise, and those that do follow begin a segment, as an FPDU should
};

// TCP for all of a card's connections. Each step reads a TCB, works on it and writes it back, and
// takes no time. A call in a state where it makes no sense does nothing.
class TcpEngine {
 public:
  static constexpr std::size_t kMostConnections = 1 << 16;
  static constexpr std::uint32_t kMostUnacknowledged = 1 << 26;

  // It is called only from the engine's own events and from receive(), when the TCB is up to date,
  // and may call the engine.
  class Owner {
   public:
    // `tid` is a copy of its listener with what the SYN offered. It waits for accept() or abort().
    virtual void syn_arrived(Tid tid, LinkAddress from, const TcpSegment& syn) = 0;
    virtual void established(Tid tid, Sequence send_start, Sequence receive_start) = 0;
    // There is more to take, and coalescing holds it back no longer.
    virtual void data_arrived(Tid tid) = 0;
    virtual void data_acknowledged(Tid tid, std::uint32_t bytes) = 0;
    // All bytes before the FIN can be taken.
    virtual void peer_closed(Tid tid) = 0;
    virtual void close_acknowledged(Tid tid) = 0;
    // The TCB is CLOSED, and waits for release().
    virtual void failed(Tid tid, OffloadStatus status, bool was_established) = 0;

   protected:
    ~Owner() = default;
  };

  struct Claim {
    OffloadStatus status = OffloadStatus::kNone;
    Tid tid{};
  };

  // `seed` decides the initial sequence numbers.
  TcpEngine(sim::Calendar& calendar, blocks::TcbMemory& tcbs, Uplink& uplink, Owner& owner,
            const TcpTiming& timing, std::uint64_t seed);

  // The uplink's side.
  void receive(LinkAddress from, wire::ConstBytes ip_packet);
  void room_returned(Uplink::Lane lane);

  // Firmware's side.
  void set_address(Ipv4Address address) { address_ = address; }
  void set_next_hop(L2tIndex index, LinkAddress address);
  // A CLOSED TCB that has this tuple and no options. Firmware sets them before it opens it.
  Claim claim(const FourTuple& tuple);
  // False from release() on.
  bool is_claimed(Tid tid) const { return is_in_use(tid) && !read(tid).has(tcb::kDelFlag); }
  std::vector<Tid> in_use() const;
  std::vector<Tid> listeners() const;
  // The TID is free at once, or when TIME_WAIT ends. A connection that is still open is reset.
  void release(Tid tid);
  Tcb read(Tid tid) const { return {tcbs_.read(tid)}; }
  // The engine then acts on whatever has changed. A new ULP_TYPE starts with an overlay of zeros.
  void update(Tid tid, const tcb::Update& update);
  // The same, for fields that mean nothing to TCP.
  void set_field(Tid tid, tcb::Field field, std::uint32_t value);
  void listen(Tid tid);
  void connect(Tid tid);
  void accept(Tid tid);
  // Sends a FIN after all data.
  void close(Tid tid);
  void abort(Tid tid, bool send_reset);
  // A power cycle.
  void reset();

  // The data path. False, and nothing is taken, if the connection cannot send or hold so much.
  bool send(Tid tid, wire::ConstBytes data, Boundary boundary);
  // The most payload in one segment.
  std::uint32_t segment_size(const Tcb& block) const;
  // Of the in-order bytes on the card. After take() the window reopens only by return_credits().
  void peek(Tid tid, wire::Bytes data) { pages(tid).received.load(0, data); }
  void take(Tid tid, wire::Bytes data);
  void return_credits(Tid tid, std::uint32_t bytes, bool force_ack);

 private:
  friend class TcpConnection;

  struct Pages {
    ByteRing to_send;   // from SND.UNA
    ByteRing received;  // from the first byte not taken
    std::vector<Sequence> record_ends;
  };

  // What the engine has of a TID beside its TCB.
  struct Slot {
    FourTuple key;  // in the lookup table
    bool in_use = false;
    bool queued = false;  // for room in the uplink
    std::unique_ptr<Pages> pages;
  };

  template <class Step>
  void work_on(Tid tid, Step step);
  bool is_in_use(Tid tid) const { return raw(tid) < slots_.size() && slots_[raw(tid)].in_use; }
  Pages& pages(Tid tid);
  void free_unused_pages(Tid tid);
  void apply(Tid tid, const tcb::Update& update);
  void free(Tid tid);
  void receive_unknown(LinkAddress from, const TcpSegment& segment);
  void open_passively(Tid listener, LinkAddress from, const TcpSegment& syn);
  void refuse(LinkAddress to, const TcpSegment& segment);
  void emit(LinkAddress to, const TcpSegment& segment);
  LinkAddress next_hop(const Tcb& block) const;
  // If not, the connection gets a turn later.
  bool may_transmit(Tid tid, const Tcb& block);

  sim::Calendar& calendar_;
  blocks::TcbMemory& tcbs_;
  Uplink& uplink_;
  Owner& owner_;
  TcpTiming timing_;
  std::uint64_t seed_;
  Ipv4Address address_{};
  TimerQueues timers_;
  std::vector<LinkAddress> next_hops_;
  std::map<FourTuple, Tid> lookup_;
  std::vector<Slot> slots_;
  std::deque<Tid> free_tids_;
  std::map<Uplink::Lane, std::deque<Tid>> waiting_;
  std::optional<Tid> has_turn_;
  std::vector<std::uint8_t> payload_;
  std::vector<std::uint8_t> packet_;
};

}  // namespace verbena::offload
