#include "verbena/rtl_models/nic/host_bus/host_queues.hpp"

#include <utility>

#include "verbena/rtl_models/nic/infiniband/transport_engine.hpp"

namespace verbena::chip {

using namespace regs::contexts;

namespace {

Qpn qpn_of(ContextNumber number) {
  return Qpn{raw(number)};
}

// Null if there is none.
template <class Table>
typename Table::mapped_type shared(const Table& table, std::uint32_t number) {
  const auto found = table.find(typename Table::key_type{number});
  return found == table.end() ? nullptr : found->second;
}

RingPlace ring_in(const Storage& in) {
  return {join(in.ring_low, in.ring_high), in.ring_shape.log2_slots, in.ring_shape.log2_slot_bytes};
}

std::shared_ptr<ReceiveQueue> receive_queue(ContextNumber srq, const HostRing& ring) {
  return ring.place.slot_bytes() < entries::kBytesOf<entries::ReceiveRequest>
             ? nullptr
             : std::make_shared<ReceiveQueue>(ReceiveQueue{srq, WorkRing(ring)});
}

}  // namespace

HostQueues::HostQueues(sim::Calendar& calendar, pcie::Function& function, QueuePairs& transport,
                       std::function<TransportEngine&()> infiniband)
    : calendar_(calendar),
      transport_(transport),
      infiniband_(std::move(infiniband)),
      resources_{.calendar = calendar, .function = function},
      posted_writes_(calendar, function.dma(), [this](ContextNumber qp) { write_faulted(qp); }) {
  // The transport may not be called from within its own call.
  resources_.fail = [this](ContextNumber qp) {
    calendar_.at<&HostQueues::fail_qp>(calendar_.now(), this, qp);
  };
}

bool HostQueues::ring_doorbell(ContextNumber qp, std::uint32_t requests) {
  if (const auto found = qps_.find(qp); found != qps_.end()) {
    found->second.doorbell_rung(requests);
  } else if (const auto fed = workloads_.find(qp);
             fed == workloads_.end() || !fed->second.is_created) {
    return false;
  }
  transport_.ring_doorbell(qpn_of(qp));
  return true;
}

void HostQueues::unbind_workload(ContextNumber qp) {
  if (auto entry = workloads_.extract(qp)) {
    destroy_workload_qp(qp, entry.mapped());
  }
}

bool HostQueues::create_workload_qp(ContextNumber number) {
  const auto bound = workloads_.find(number);
  if (bound == workloads_.end() || qps_.contains(number) ||
      std::exchange(bound->second.is_created, true)) {
    return false;
  }
  transport_.create(qpn_of(number), QpType{registers_.qp_setup.type}, *bound->second.host);
  return true;
}

void HostQueues::destroy_workload_qp(ContextNumber number, WorkloadQp& qp) {
  if (std::exchange(qp.is_created, false)) {
    transport_.destroy(qpn_of(number));
  }
}

bool HostQueues::act_on_light_range(Operation operation, ContextNumber first) {
  if (first == kNoContext || raw(first) % kLightQpCount != 0 ||
      raw(first) >= raw(kMulticastQp) - kLightQpCount) {
    return false;
  }
  if (operation == Operation::kCreate) {
    infiniband_().enable_light_contexts(
        {qpn_of(first), milliseconds(registers_.psn_lifetime.value)});
  } else if (operation == Operation::kAttach) {
    infiniband_().join_light_group(registers_.path.dlid);
  }
  return operation == Operation::kCreate || operation == Operation::kAttach;
}

bool HostQueues::arm(ContextNumber cq, bool solicited_only) {
  const auto found = cqs_.find(cq);
  const Picoseconds asked_at =
      sim::edge_before(calendar_.now() - resources_.function.bus().latency());
  if (found != cqs_.end() && found->second->arm(solicited_only, asked_at)) {
    resources_.notify(*found->second);
  }
  return found != cqs_.end();
}

void HostQueues::fail_qp(ContextNumber number) {
  if (const auto found = qps_.find(number); found != qps_.end()) {
    QpContext context = transport_.context(qpn_of(number));
    context.state = QpState::kError;
    store_qp(found->second, context);
  }
}

void HostQueues::write_faulted(ContextNumber qp) {
  if (const auto found = qps_.find(qp); found != qps_.end()) {
    found->second.fail();
  }
}

void HostQueues::reset() {
  // Outstanding work is flushed first, or programs would wait for it for ever.
  for (auto& [number, queues] : qps_) {
    transport_.destroy(qpn_of(number));
    queues.flush_abandoned_work();
  }
  qps_.clear();
  for (auto& [number, qp] : workloads_) {
    destroy_workload_qp(number, qp);
  }
  posted_writes_.land_all();
  srqs_.clear();
  cqs_.clear();
  resources_.keys = {};
  resources_.addresses.clear();
  registers_ = {};
}

std::size_t HostQueues::context_count() const {
  return qps_.size() + srqs_.size() + cqs_.size() + resources_.keys.regions().size() +
         resources_.keys.windows().size() + resources_.addresses.size();
}

bool HostQueues::read_registers(std::uint32_t offset, wire::Bytes data) const {
  return decode_read(registers_, *this, offset, data);
}

bool HostQueues::write_registers(std::uint32_t offset, wire::ConstBytes data) {
  return decode_write(registers_, *this, offset, data);
}

void HostQueues::write(Command command) {
  const ContextNumber number{registers_.number.value};
  const ContextKind kind{command.kind};
  const Operation operation{command.operation};
  bool& done = registers_.status.done;
  if (kind == ContextKind::kLightRange) {
    done = act_on_light_range(operation, number);
  } else if (operation == Operation::kCreate) {
    done = number != kNoContext && create(kind, number);
  } else if (operation == Operation::kDestroy) {
    done = destroy(kind, number);
  } else if (operation == Operation::kMove) {
    done = move_ring(kind, number);
  } else if (kind == ContextKind::kRegion) {
    done =
        operation == Operation::kStore && resources_.keys.replace_region(number, staged_region());
  } else if (kind == ContextKind::kQp) {
    done = act_on_qp(operation, number);
  } else {
    done = kind == ContextKind::kSrq && act_on_srq(operation, number);
  }
}

bool HostQueues::create(ContextKind kind, ContextNumber number) {
  const Storage& in = registers_;
  const ProtectionDomain domain{in.domain.value};
  if (kind == ContextKind::kAddress) {
    return resources_.addresses.emplace(number, AddressHandle{domain, path_in(in)}).second;
  }
  if (kind == ContextKind::kQp && AddressSpace{in.space.value} == kWorkloadSpace) {
    return create_workload_qp(number);
  }
  const DmaWindow window(posted_writes_, AddressSpace{in.space.value});
  const HostRing ring{window, ring_in(in)};
  switch (kind) {
    case ContextKind::kQp:
      return create_qp(number, window);
    case ContextKind::kSrq: {
      const std::shared_ptr<ReceiveQueue> queue = receive_queue(number, ring);
      return queue && srqs_.emplace(number, queue).second;
    }
    case ContextKind::kCq:
      return ring.place.slot_bytes() >= entries::kBytesOf<entries::Completion> &&
             raw(number) <= regs::bar::CqDoorbell::decode(UINT32_MAX).number &&
             in.event_queue.value < pcie::Function::kEventQueues &&
             cqs_.emplace(number,
                          std::make_shared<CompletionQueue>(number, ring, in.event_queue.value))
                 .second;
    case ContextKind::kRegion:
      return resources_.keys.add_region(number, staged_region());
    case ContextKind::kWindow:
      return resources_.keys.add_window(number, domain, WindowType{in.window_setup.type});
    default:
      return false;
  }
}

Region HostQueues::staged_region() {
  const Storage& in = registers_;
  return {{posted_writes_, AddressSpace{in.space.value}},
          ProtectionDomain{in.domain.value},
          in.rights.mask,
          join(in.start_low, in.start_high),
          join(in.length_low, in.length_high),
          join(in.iova_low, in.iova_high)};
}

bool HostQueues::move_ring(ContextKind kind, ContextNumber number) {
  posted_writes_.land_all();  // completions that are on their way to the old ring
  if (kind == ContextKind::kCq) {
    const std::shared_ptr<CompletionQueue> cq = shared(cqs_, raw(number));
    return cq && cq->move_to(ring_in(registers_));
  }
  const std::shared_ptr<ReceiveQueue> srq = shared(srqs_, raw(number));
  return kind == ContextKind::kSrq && srq && srq->ring.move_to(ring_in(registers_));
}

bool HostQueues::create_qp(ContextNumber number, const DmaWindow& window) {
  const Storage& in = registers_;
  const WorkQueues::Setup setup{
      .number = number,
      .type = QpType{in.qp_setup.type},
      .signal_all = in.qp_setup.signal_all,
      .domain = ProtectionDomain{in.domain.value},
      .send_ring = {window,
                    {join(in.send_ring_low, in.send_ring_high), in.send_ring_shape.log2_slots,
                     in.send_ring_shape.log2_slot_bytes}},
      .receives = in.srq.value == raw(kNoContext) ? receive_queue(kNoContext, {window, ring_in(in)})
                                                  : shared(srqs_, in.srq.value),
      .send_cq = shared(cqs_, in.send_cq.value),
      .receive_cq = shared(cqs_, in.receive_cq.value)};
  const Qpn qpn = qpn_of(number);
  if (!setup.receives || !setup.send_cq || !setup.receive_cq || qpn < QueuePairs::kFirstQp ||
      number >= kFirstLightQp ||
      setup.send_ring.place.slot_bytes() < entries::kBytesOf<entries::SendRequest>) {
    return false;
  }
  if (workloads_.contains(number)) {
    return false;
  }
  const auto [entry, is_new] = qps_.try_emplace(number, resources_, setup);
  if (is_new) {
    transport_.create(qpn, setup.type, entry->second);
  }
  return is_new;
}

bool HostQueues::destroy(ContextKind kind, ContextNumber number) {
  switch (kind) {
    case ContextKind::kQp:
      if (const auto fed = workloads_.find(number); fed != workloads_.end()) {
        destroy_workload_qp(number, fed->second);
        return true;
      }
      if (qps_.contains(number)) {
        transport_.destroy(qpn_of(number));
      }
      return qps_.erase(number) != 0;
    case ContextKind::kSrq:
      return srqs_.erase(number) != 0;
    case ContextKind::kCq:
      return cqs_.erase(number) != 0;
    case ContextKind::kRegion:
      return resources_.keys.remove_region(number);
    case ContextKind::kWindow:
      return resources_.keys.remove_window(number);
    case ContextKind::kAddress:
      return resources_.addresses.erase(number) != 0;
    case ContextKind::kLightRange:
      break;
  }
  return false;
}

bool HostQueues::act_on_qp(Operation operation, ContextNumber number) {
  const auto found = qps_.find(number);
  if (found == qps_.end()) {
    return false;
  }
  WorkQueues& queues = found->second;
  const AddressVector group = path_in(registers_);
  switch (operation) {
    case Operation::kLoad:
      put_qp(registers_, transport_.context(qpn_of(number)));
      registers_.qp_setup = {raw(queues.setup().type), queues.setup().signal_all};
      return true;
    case Operation::kStore:
      store_qp(queues, qp_in(registers_));
      return true;
    case Operation::kAttach:
      transport_.attach(qpn_of(number), group.dlid, group.dgid);
      return true;
    case Operation::kDetach:
      return transport_.detach(qpn_of(number), group.dlid, group.dgid);
    default:
      return false;
  }
}

void HostQueues::store_qp(WorkQueues& queues, const QpContext& context) {
  transport_.modify(qpn_of(queues.setup().number), context);
  if (context.state == QpState::kReset) {
    queues.discard_work();
  }
}

bool HostQueues::act_on_srq(Operation operation, ContextNumber number) {
  const std::shared_ptr<ReceiveQueue> queue = shared(srqs_, raw(number));
  if (queue && operation == Operation::kLoad) {
    registers_.srq_limit = {queue->limit};
    return true;
  }
  if (queue && operation == Operation::kStore) {
    queue->limit = registers_.srq_limit.value;
    return true;
  }
  return false;
}

}  // namespace verbena::chip
