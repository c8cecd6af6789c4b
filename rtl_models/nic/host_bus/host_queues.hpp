#pragma once

#include "verbena/firmware/regs/context_fields.hpp"
#include "verbena/rtl_models/nic/host_bus/work_queues.hpp"

namespace verbena::chip {

class TransportEngine;

// The NIC's host interface for verbs: the contexts that firmware writes, doorbells and interrupts.
class HostQueues {
 public:
  using EventHandler = std::function<void(const QueueEvent&)>;

  // `ask_for_interrupt` must bring about a later call of interrupt().
  HostQueues(QueuePairs& transport, std::function<TransportEngine&()> infiniband,
             std::function<void()> ask_for_interrupt);

  // The host's side. A space stands for an entry in its IOMMU.
  void map(AddressSpace space, std::shared_ptr<HostMemory> memory);
  void unmap(AddressSpace space);
  void ring_doorbell(ContextNumber qp);
  void arm(ContextNumber cq, bool solicited_only);
  // A simulated workload feeds the QP of this number, in place of rings in memory. Bind it before
  // firmware creates the QP. Unbinding stops the QP at once, as unmapping its memory would.
  void bind_workload(ContextNumber qp, QueuePairHost& workload) { workloads_[qp] = {&workload}; }
  void unbind_workload(ContextNumber qp);
  void set_event_handler(EventHandler handler) { handler_ = std::move(handler); }

  void interrupt();
  void reset();
  std::size_t context_count() const;

  bool read_registers(std::uint32_t offset, wire::Bytes data) const;
  bool write_registers(std::uint32_t offset, wire::ConstBytes data);
  void write(regs::contexts::Command command);

 private:
  using Operation = regs::contexts::Operation;

  struct WorkloadQp {
    QueuePairHost* host = nullptr;
    bool is_created = false;
  };

  bool create(ContextKind kind, ContextNumber number);
  bool create_qp(ContextNumber number, const std::shared_ptr<DmaWindow>& window);
  bool create_workload_qp(ContextNumber number);
  void destroy_workload_qp(ContextNumber number, WorkloadQp& qp);
  bool act_on_light_range(Operation operation, ContextNumber first);
  bool destroy(ContextKind kind, ContextNumber number);
  bool act_on_qp(Operation operation, ContextNumber number);
  bool act_on_srq(Operation operation, ContextNumber number);
  void store_qp(WorkQueues& queues, const QpContext& context);

  QueuePairs& transport_;
  std::function<TransportEngine&()> infiniband_;
  std::function<void()> ask_for_interrupt_;
  EventHandler handler_;
  regs::contexts::Storage registers_;
  QueueResources resources_;
  std::unordered_map<AddressSpace, std::shared_ptr<DmaWindow>> windows_;
  std::unordered_map<ContextNumber, std::shared_ptr<CompletionQueue>> cqs_;
  std::unordered_map<ContextNumber, std::shared_ptr<ReceiveQueue>> srqs_;
  std::unordered_map<ContextNumber, WorkQueues> qps_;
  std::unordered_map<ContextNumber, WorkloadQp> workloads_;
  std::vector<QueueEvent> events_;
  std::vector<ContextNumber> failing_;
};

}  // namespace verbena::chip
