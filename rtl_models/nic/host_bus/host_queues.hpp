#pragma once

#include "verbena/firmware/regs/context_fields.hpp"
#include "verbena/rtl_models/nic/host_bus/work_queues.hpp"

namespace verbena::chip {

class TransportEngine;

// The contexts of the NIC's verbs objects, which firmware writes, and their doorbells.
class HostQueues {
 public:
  HostQueues(sim::Calendar& calendar, pcie::Function& function, QueuePairs& transport,
             std::function<TransportEngine&()> infiniband);

  // A doorbell has reached the NIC. Both are false if there is no such context.
  bool ring_doorbell(ContextNumber qp, std::uint32_t requests = 0);
  bool arm(ContextNumber cq, bool solicited_only);
  // A simulated workload feeds the QP of this number, in place of rings in memory. Bind it before
  // firmware creates the QP. Unbinding stops the QP at once, as unmapping its memory would.
  void bind_workload(ContextNumber qp, QueuePairHost& workload) { workloads_[qp] = {&workload}; }
  void unbind_workload(ContextNumber qp);

  void reset();
  std::size_t context_count() const;
  // For a debugger.
  const std::unordered_map<ContextNumber, WorkQueues>& qps() const { return qps_; }
  QpContext context_of(ContextNumber qp) const { return transport_.context(Qpn{raw(qp)}); }
  const std::unordered_map<ContextNumber, std::shared_ptr<CompletionQueue>>& cqs() const {
    return cqs_;
  }
  const std::unordered_map<ContextNumber, std::shared_ptr<ReceiveQueue>>& srqs() const {
    return srqs_;
  }
  const MemoryKeys& keys() const { return resources_.keys; }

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
  bool create_qp(ContextNumber number, const DmaWindow& window);
  Region staged_region();
  bool move_ring(ContextKind kind, ContextNumber number);
  bool create_workload_qp(ContextNumber number);
  void destroy_workload_qp(ContextNumber number, WorkloadQp& qp);
  bool act_on_light_range(Operation operation, ContextNumber first);
  bool destroy(ContextKind kind, ContextNumber number);
  bool act_on_qp(Operation operation, ContextNumber number);
  bool act_on_srq(Operation operation, ContextNumber number);
  void store_qp(WorkQueues& queues, const QpContext& context);
  void fail_qp(ContextNumber number);
  void write_faulted(ContextNumber qp);

  sim::Calendar& calendar_;
  QueuePairs& transport_;
  std::function<TransportEngine&()> infiniband_;
  regs::contexts::Storage registers_;
  QueueResources resources_;
  PostedWrites posted_writes_;
  std::unordered_map<ContextNumber, std::shared_ptr<CompletionQueue>> cqs_;
  std::unordered_map<ContextNumber, std::shared_ptr<ReceiveQueue>> srqs_;
  std::unordered_map<ContextNumber, WorkQueues> qps_;
  std::unordered_map<ContextNumber, WorkloadQp> workloads_;
};

}  // namespace verbena::chip
