#include "verbena/firmware/nic/command_queue.hpp"

#include "verbena/firmware/nic/qp_transitions.hpp"
#include "verbena/firmware/regs/commands.hpp"
#include "verbena/firmware/regs/port.hpp"

namespace verbena::firmware {

using namespace command;
using namespace regs::contexts;

namespace {

bool is_valid_path(const AddressVector& path) {
  return raw(path.sl) < kServiceLevels && path.path_bits < 128 && raw(path.static_rate) < 64;
}

// The NIC flushes a work ring in one go, so its size bounds how long that takes.
constexpr unsigned kLog2MostRequests = 15;
constexpr unsigned kLog2MostCompletions = 22;

bool is_valid_ring(const RingPlace& ring, unsigned log2_most_slots) {
  constexpr unsigned kLog2LargestSlot = 15;
  return ring.log2_slots <= log2_most_slots && ring.log2_slot_bytes <= kLog2LargestSlot;
}

}  // namespace

template <class... Commands>
bool CommandQueue::dispatch(wire::Mad& mad) {
  const auto serve = [&](auto request) {
    hal_.write(Number{raw(request.number)});
    const bool done = obey(request);
    put(mad, request);
    return done;
  };
  const wire::AttributeId id = wire::mad::kAttribute.get(mad);
  return ((id == Commands::kId && serve(get<Commands>(mad))) || ...);
}

template <class Low, class High>
void CommandQueue::write_wide(std::uint64_t value) {
  Low low;
  High high;
  split(value, low, high);
  hal_.write(low);
  hal_.write(high);
}

wire::MadStatus CommandQueue::handle(wire::Mad& mad) {
  const bool done =
      dispatch<CreateQp, ModifyQp, QueryQp, CreateCq, CreateSrq, ModifySrq, QuerySrq, CreateRegion,
               CreateAddress, Destroy, SetMembership, EnableLightContexts, JoinLightGroup,
               CreateWindow, ModifyRegion, MoveRing>(mad);
  return done ? wire::MadStatus::kOk : wire::MadStatus::kInvalidValue;
}

bool CommandQueue::obey(const CreateQp& request) {
  if ((request.type < QpType::kRc || request.type > QpType::kUd) &&
      request.type != QpType::kIwarp) {
    return false;
  }
  write_owner(request.space, request.domain);
  hal_.write(QpSetup{raw(request.type), request.signal_all});
  hal_.write(SendCq{raw(request.send_cq)});
  hal_.write(ReceiveCq{raw(request.receive_cq)});
  hal_.write(Srq{raw(request.srq)});
  write_wide<SendRingLow, SendRingHigh>(request.send_ring.address);
  hal_.write(SendRingShape{request.send_ring.log2_slots, request.send_ring.log2_slot_bytes});
  write_ring(request.receive_ring);
  return is_valid_ring(request.send_ring, kLog2MostRequests) &&
         (request.srq != kNoContext || is_valid_ring(request.receive_ring, kLog2MostRequests)) &&
         run(Operation::kCreate, ContextKind::kQp);
}

bool CommandQueue::obey(const ModifyQp& request) {
  QpContext context;
  if (!load_qp(context)) {
    return false;
  }
  const QpState from = context.state;
  const QpType type = loaded_type();
  if ((request.attributes & qp_attribute::kCurrentState) != 0 && request.current_state != from) {
    return false;
  }
  apply(request, context);
  if (!may_move(type, from, context.state, request.attributes) || !is_valid(context)) {
    return false;
  }
  if (context.state == QpState::kReset) {
    context = {};
  }
  Storage values;
  put_qp(values, context);
  visit_qp(values, [this](const auto&... each) { (hal_.write(each), ...); });
  return run(Operation::kStore, ContextKind::kQp);
}

bool CommandQueue::obey(QueryQp& request) {
  return load_qp(request.values);
}

bool CommandQueue::obey(const CreateCq& request) {
  hal_.write(Space{raw(request.space)});
  hal_.write(EventQueue{request.event_queue});
  write_ring(request.ring);
  return is_valid_ring(request.ring, kLog2MostCompletions) &&
         run(Operation::kCreate, ContextKind::kCq);
}

bool CommandQueue::obey(const CreateSrq& request) {
  hal_.write(Space{raw(request.space)});
  write_ring(request.ring);
  return is_valid_ring(request.ring, kLog2MostRequests) &&
         run(Operation::kCreate, ContextKind::kSrq);
}

bool CommandQueue::obey(const ModifySrq& request) {
  hal_.write(SrqLimit{request.limit});
  return run(Operation::kStore, ContextKind::kSrq);
}

bool CommandQueue::obey(QuerySrq& request) {
  const bool done = run(Operation::kLoad, ContextKind::kSrq);
  request.limit = hal_.read<SrqLimit>().value;
  return done;
}

// False if the region is invalid.
template <class Region>
bool CommandQueue::write_region(const Region& request) {
  const bool peer_writes =
      (request.access & (raw(Access::kRemoteWrite) | raw(Access::kRemoteAtomic))) != 0;
  const std::uint64_t last = request.length - 1;
  if ((peer_writes && (request.access & raw(Access::kLocalWrite)) == 0) || request.length == 0 ||
      last > ~request.start || last > ~request.iova) {
    return false;
  }
  write_owner(request.space, request.domain);
  hal_.write(Rights{request.access});
  write_wide<StartLow, StartHigh>(request.start);
  write_wide<LengthLow, LengthHigh>(request.length);
  write_wide<IovaLow, IovaHigh>(request.iova);
  return true;
}

bool CommandQueue::obey(const CreateRegion& request) {
  return write_region(request) && run(Operation::kCreate, ContextKind::kRegion);
}

bool CommandQueue::obey(const ModifyRegion& request) {
  return write_region(request) && run(Operation::kStore, ContextKind::kRegion);
}

bool CommandQueue::obey(const CreateWindow& request) {
  if (request.type != WindowType::kType1 && request.type != WindowType::kType2) {
    return false;
  }
  hal_.write(Domain{raw(request.domain)});
  hal_.write(WindowSetup{raw(request.type)});
  return run(Operation::kCreate, ContextKind::kWindow);
}

bool CommandQueue::obey(const MoveRing& request) {
  const bool is_cq = request.kind == ContextKind::kCq;
  write_ring(request.ring);
  return (is_cq || request.kind == ContextKind::kSrq) &&
         is_valid_ring(request.ring, is_cq ? kLog2MostCompletions : kLog2MostRequests) &&
         run(Operation::kMove, request.kind);
}

bool CommandQueue::obey(const CreateAddress& request) {
  hal_.write(Domain{raw(request.domain)});
  write_path(request.path);
  return is_valid_path(request.path) && run(Operation::kCreate, ContextKind::kAddress);
}

bool CommandQueue::obey(const Destroy& request) {
  return request.kind <= ContextKind::kWindow && run(Operation::kDestroy, request.kind);
}

bool CommandQueue::obey(const SetMembership& request) {
  if (!is_multicast(request.mlid) || !request.group.is_multicast() ||
      !run(Operation::kLoad, ContextKind::kQp) || loaded_type() != QpType::kUd) {
    return false;
  }
  write_path({.dgid = request.group, .dlid = request.mlid});
  return run(request.attached ? Operation::kAttach : Operation::kDetach, ContextKind::kQp);
}

bool CommandQueue::obey(const EnableLightContexts& request) {
  hal_.write(PsnLifetime{request.psn_lifetime_ms});
  return request.psn_lifetime_ms != 0 && run(Operation::kCreate, ContextKind::kLightRange);
}

bool CommandQueue::obey(const JoinLightGroup& request) {
  hal_.write(Path{.dlid = request.mlid});
  return is_multicast(request.mlid) && run(Operation::kAttach, ContextKind::kLightRange);
}

bool CommandQueue::is_valid(const QpContext& context) const {
  constexpr unsigned kLongestTimer = 31;
  constexpr unsigned kMostRetries = 7;
  return ports_.exists(raw(context.port)) && context.pkey_index < regs::port::Pkey::kCount &&
         context.mtu >= Mtu::k256 && context.mtu <= Mtu::k4096 &&
         std::max(context.timeout, context.min_rnr_timer) <= kLongestTimer &&
         std::max(context.retries, context.rnr_retries) <= kMostRetries &&
         std::max(context.max_reads_out, context.max_reads_in) <= kMaxReadsOutstanding &&
         context.peer <= kMulticastQp && is_valid_path(context.path);
}

bool CommandQueue::run(Operation operation, ContextKind kind) {
  hal_.write(Command{raw(kind), raw(operation)});
  return hal_.read<Status>().done;
}

bool CommandQueue::load_qp(QpContext& context) {
  if (!run(Operation::kLoad, ContextKind::kQp)) {
    return false;
  }
  Storage values;
  visit_qp(values, [this]<class... Each>(Each&... each) { ((each = hal_.read<Each>()), ...); });
  context = qp_in(values);
  return true;
}

QpType CommandQueue::loaded_type() {
  return QpType{hal_.read<QpSetup>().type};
}

void CommandQueue::write_owner(AddressSpace space, ProtectionDomain domain) {
  hal_.write(Space{raw(space)});
  hal_.write(Domain{raw(domain)});
}

void CommandQueue::write_path(const AddressVector& path) {
  Storage values;
  put_path(values, path);
  visit_path(values, [this](const auto&... each) { (hal_.write(each), ...); });
}

void CommandQueue::write_ring(const RingPlace& ring) {
  write_wide<RingLow, RingHigh>(ring.address);
  hal_.write(RingShape{ring.log2_slots, ring.log2_slot_bytes});
}

}  // namespace verbena::firmware
