#pragma once

#include <functional>
#include <memory>

#include "verbena/rtl_models/nic/host_bus/protected_memory.hpp"
#include "verbena/rtl_models/nic/host_bus/work_formats.hpp"
#include "verbena/rtl_models/nic/host_bus/write_burst.hpp"
#include "verbena/rtl_models/pcie/function.hpp"
#include "verbena/rtl_models/transport/ring.hpp"

namespace verbena::chip {

struct AddressHandle {
  ProtectionDomain domain{};
  AddressVector path;
};

// What all of a NIC's queue pairs share.
struct QueueResources {
  void raise(ContextNumber source, AsyncEvent event) const {
    function.raise({entries::EventKind::kAsync, raw(event), raw(source)});
  }
  void notify(const CompletionQueue& cq) const {
    function.raise({entries::EventKind::kCompletion, 0, raw(cq.number())}, cq.event_queue(),
                   cq.landing_time());
  }
  void report_overrun(ContextNumber ring) const {
    function.report(entries::Error::kRingOverrun, raw(ring), 0);
  }

  const sim::Calendar& calendar;
  pcie::Function& function;
  MemoryKeys keys;
  std::unordered_map<ContextNumber, AddressHandle> addresses;
  // Moves a QP to its error state, in an event of its own.
  std::function<void(ContextNumber)> fail;
};

// An SRQ, or a QP's own.
struct ReceiveQueue {
  ContextNumber srq{};
  WorkRing ring;
  std::uint32_t limit = 0;
};

// The host's side of one queue pair.
class WorkQueues final : public QueuePairHost {
 public:
  struct Setup {
    ContextNumber number{};
    QpType type{};
    bool signal_all = false;
    ProtectionDomain domain{};
    HostRing send_ring;
    std::shared_ptr<ReceiveQueue> receives;
    std::shared_ptr<CompletionQueue> send_cq;
    std::shared_ptr<CompletionQueue> receive_cq;
  };

  WorkQueues(QueueResources& resources, Setup setup);

  const Setup& setup() const { return setup_; }
  const WorkRing& sends() const { return sends_; }
  // With 0 `requests`, for all that the ring holds.
  void doorbell_rung(std::uint32_t requests);
  void discard_work();
  // The QP has lost a completion or a write. It raises an event, and soon enters its error state.
  void fail();
  // Completes all posted work as flushed. The transport must have let go of this queue pair.
  void flush_abandoned_work();

  std::optional<SendWork> next_send() override;
  void send_done(const SendWork& work, WorkStatus status) override;
  std::optional<ReceiveWork> next_receive() override;
  void receive_done(const ReceiveWork& work, const Reception& reception) override;
  bool shares_receive_queue() const override { return setup_.receives->srq != kNoContext; }
  bool gather(const SendWork& work, std::uint32_t offset, wire::Bytes data) override;
  bool scatter(std::span<const Segment> segments, std::uint32_t offset,
               wire::ConstBytes data) override;
  bool permits(const Segment& range, Access access) override;
  bool read(MemoryKey key, std::uint64_t address, wire::Bytes data, Access access) override;
  bool write(MemoryKey key, std::uint64_t address, wire::ConstBytes data, Access access,
             bool ends_request) override;
  KeyCheck check_key(const Segment& range, Access access) override {
    return memory_.check(range, access);
  }
  WorkStatus run_local(const SendWork& work) override;
  bool invalidate(MemoryKey key) override { return resources_.keys.invalidate(user(), key); }
  void raise(AsyncEvent event) override { resources_.raise(setup_.number, event); }
  // With or without an SRQ, so that the driver knows when a receive needs a doorbell.
  void error_flushed() override { raise(AsyncEvent::kLastWorkReached); }

 private:
  struct CountedDoorbell {
    Picoseconds time;
    std::uint32_t requests;
  };

  bool may_fetch();
  void refresh_sends();
  Qpn qpn() const { return Qpn{raw(setup_.number)}; }
  MemoryKeys::User user() const { return {setup_.number, setup_.domain}; }
  void complete(CompletionQueue& cq, const CompletionEntry& entry, bool solicited,
                HostMemory::Purpose purpose, const Landing& landing);
  Landing landing(bool follows_packet) const;

  QueueResources& resources_;
  Setup setup_;
  ProtectedMemory memory_;
  WriteBurst burst_{memory_};  // over RC
  WorkRing sends_;
  std::optional<std::uint64_t> open_receive_;  // the id of one that was fetched and not completed
  Picoseconds rung_at_ =
      kNever;               // the first doorbell for all, since the send ring's index was last read
  Picoseconds fetched_at_;  // when the requests that it announced can be in the NIC
  Ring<CountedDoorbell> counted_doorbells_;
  bool is_counting_ = false;  // the ring may hold requests whose doorbells have yet to come
  bool failed_ = false;
};

}  // namespace verbena::chip
