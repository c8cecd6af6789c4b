#pragma once

#include <optional>
#include <vector>

#include "verbena/firmware/wire/units.hpp"
#include "verbena/firmware/wire/verbs.hpp"

// Where the NIC's host interface meets its transports, InfiniBand's and iWARP.
namespace verbena::chip {

struct Segment {
  std::uint64_t address = 0;
  std::uint32_t length = 0;
  MemoryKey key{};
};

struct SendWork {
  std::uint64_t id = 0;
  WorkOpcode opcode = WorkOpcode::kSend;
  // Other than success if the request is malformed. It then fails in its turn.
  WorkStatus defect = WorkStatus::kSuccess;
  bool signaled = false;
  bool solicited = false;
  bool fence = false;
  std::uint32_t length = 0;
  std::uint32_t immediate = 0;  // as a number
  std::uint64_t remote_address = 0;
  MemoryKey remote_key{};  // or the key of the window to bind or to invalidate
  std::uint64_t compare_or_add = 0;
  std::uint64_t swap = 0;
  // When the request and its first data can have crossed the host's bus.
  Picoseconds ready_at;
  Picoseconds offered_at;  // for its packets' label
  // For UD.
  AddressVector to;
  Qpn remote_qp{};
  std::uint32_t remote_qkey = 0;

  std::vector<Segment> segments;
  std::vector<std::uint8_t> inline_data;  // in place of segments; for a bind, its operands
};

struct ReceiveWork {
  std::uint64_t id = 0;
  std::uint64_t length = 0;
  std::vector<Segment> segments;
};

// How a receive ended.
struct Reception {
  WorkStatus status = WorkStatus::kSuccess;
  bool by_write = false;    // an RDMA write with an immediate used it up
  std::uint32_t bytes = 0;  // for UD, with the 40 of a GRH
  std::optional<std::uint32_t> immediate;
  std::optional<MemoryKey> invalidated;
  bool solicited = false;
  bool has_grh = false;
  Qpn source_qp{};
  Lid source{};
  Sl sl{};
  std::uint8_t path_bits = 0;
  Picoseconds age;  // since its SendWork's `offered_at`, for measurement only
};

enum class KeyCheck : std::uint8_t { kPassed, kUnknown, kOtherDomain, kNotAllowed, kOutOfBounds };

// One queue pair's host, as the transport sees it. Calls take no time, as the transport keeps the
// bus's time itself, and none calls back into the transport.
class QueuePairHost {
 public:
  virtual std::optional<SendWork> next_send() = 0;
  // For each that was fetched, in order, signaled or not.
  virtual void send_done(const SendWork& work, WorkStatus status) = 0;
  // A request's last packet has gone out for the first time, and ends at `end`. Unlike the others,
  // this call may bring new work.
  virtual void send_issued(std::uint64_t /*id*/, Picoseconds /*end*/) {}
  virtual std::optional<ReceiveWork> next_receive() = 0;
  virtual void receive_done(const ReceiveWork& work, const Reception& reception) = 0;
  // If so, a QP in error leaves the receives where they are.
  virtual bool shares_receive_queue() const = 0;

  // DMA at an offset within a request's buffers. False if a key, a range, an access right or the
  // memory itself fails; a failed check touches nothing. A call costs microseconds, so read up to
  // 64 KiB at a time.
  virtual bool gather(const SendWork& work, std::uint32_t offset, wire::Bytes data) = 0;
  virtual bool scatter(std::span<const Segment> segments, std::uint32_t offset,
                       wire::ConstBytes data) = 0;

  // For the other end's requests. The last two check as the first does.
  virtual bool permits(const Segment& range, Access access) = 0;
  virtual bool read(MemoryKey key, std::uint64_t address, wire::Bytes data, Access access) = 0;
  virtual bool write(MemoryKey key, std::uint64_t address, wire::ConstBytes data, Access access,
                     bool ends_request) = 0;
  // Why it does not permit a range that is not empty, which iWARP tells the other end.
  virtual KeyCheck check_key(const Segment& range, Access access) {
    return permits(range, access) ? KeyCheck::kPassed : KeyCheck::kUnknown;
  }

  // Carries out a request that sends no packet.
  virtual WorkStatus run_local(const SendWork& /*work*/) { return WorkStatus::kLocalQpOperation; }
  // For a send with invalidate. False if the key is no window's that this QP may unbind.
  virtual bool invalidate(MemoryKey /*key*/) { return false; }

  virtual void raise(AsyncEvent event) = 0;
  // The QP has entered its error state, and has flushed the work that was posted until now.
  virtual void error_flushed() {
    if (shares_receive_queue()) {
      raise(AsyncEvent::kLastWorkReached);
    }
  }

 protected:
  ~QueuePairHost() = default;
};

// For a QP without a program: it has no work and no memory, until a method is overridden.
class IdleQueuePairHost : public QueuePairHost {
 public:
  std::optional<SendWork> next_send() override { return std::nullopt; }
  void send_done(const SendWork&, WorkStatus) override {}
  std::optional<ReceiveWork> next_receive() override { return std::nullopt; }
  void receive_done(const ReceiveWork&, const Reception&) override {}
  bool shares_receive_queue() const override { return false; }
  bool gather(const SendWork&, std::uint32_t, wire::Bytes) override { return false; }
  bool scatter(std::span<const Segment>, std::uint32_t, wire::ConstBytes) override { return false; }
  bool permits(const Segment&, Access) override { return false; }
  bool read(MemoryKey, std::uint64_t, wire::Bytes, Access) override { return false; }
  bool write(MemoryKey, std::uint64_t, wire::ConstBytes, Access, bool) override { return false; }
  void raise(AsyncEvent /*event*/) override {}

 protected:
  ~IdleQueuePairHost() = default;
};

// The transport, as the host interface sees it. It checks nothing that firmware has checked. It
// calls a host only from its own events, never within one of these.
class QueuePairs {
 public:
  // Those below are the management's and IPoIB's.
  static constexpr Qpn kFirstQp{0x1000};

  virtual void create(Qpn qp, QpType type, QueuePairHost& host) = 0;
  // Its host is never called again.
  virtual void destroy(Qpn qp) = 0;
  // The transport changes the state too, on an error.
  virtual QpContext context(Qpn qp) const = 0;
  // To reset, it forgets its work. To error, it flushes all work, also that posted later.
  virtual void modify(Qpn qp, const QpContext& context) = 0;
  // The doorbell has reached the NIC, which looks at the send queue once it can have the request.
  virtual void ring_doorbell(Qpn qp) = 0;
  virtual void attach(Qpn qp, Lid mlid, Gid group) = 0;
  // False if it was not attached.
  virtual bool detach(Qpn qp, Lid mlid, Gid group) = 0;

 protected:
  ~QueuePairs() = default;
};

}  // namespace verbena::chip
