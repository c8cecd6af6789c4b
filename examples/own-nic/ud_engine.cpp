#include "ud_engine.hpp"

#include <endian.h>

#include <algorithm>
#include <memory>

#include "verbena/firmware/regs/commands.hpp"

using namespace verbena;
using entries::kBytesOf;

namespace {

using RingLayout = entries::Layout<entries::RingHeader>;

constexpr std::uint32_t kGrhBytes = 40;
constexpr std::uint32_t kLargestMtu = 4096;
constexpr wire::Opcode kUdSendWithImmediate{0x65};

bool holds(const RingPlace& ring, std::uint32_t slot_bytes) {
  return ring.log2_slots <= 22 && ring.log2_slot_bytes <= 15 && ring.slot_bytes() >= slot_bytes;
}

// As many of `count` as the slot has room for.
std::vector<entries::Segment> segments_in(wire::ConstBytes list, std::uint32_t count) {
  constexpr std::uint32_t kBytes = kBytesOf<entries::Segment>;
  std::vector<entries::Segment> segments;
  for (; segments.size() < count && list.size() >= kBytes; list = list.subspan(kBytes)) {
    segments.push_back(entries::load<entries::Segment>(list));
  }
  return segments;
}

}  // namespace

bool UdEngine::obey(wire::Mad& mad) {
  using namespace command;
  switch (raw(wire::mad::kAttribute.get(mad))) {
    case raw(CreateQp::kId):
      return create(get<CreateQp>(mad));
    case raw(ModifyQp::kId):
      return modify(get<ModifyQp>(mad));
    case raw(QueryQp::kId): {
      const auto found = contexts_.qps.find(get<QueryQp>(mad).number);
      if (found != contexts_.qps.end()) {
        put(mad, QueryQp{found->first, found->second.context});
      }
      return found != contexts_.qps.end();
    }
    case raw(CreateCq::kId): {
      const auto cq = get<CreateCq>(mad);
      return holds(cq.ring, kBytesOf<entries::Completion>) && cq.event_queue == 0 &&
             contexts_.cqs.emplace(cq.number, CompletionQueue{{cq.space, cq.ring}, {}}).second;
    }
    case raw(CreateRegion::kId): {
      const auto region = get<CreateRegion>(mad);
      return contexts_.regions.emplace(region.number, region).second;
    }
    case raw(CreateAddress::kId): {
      const auto address = get<CreateAddress>(mad);
      return !address.path.global && raw(address.path.sl) < kServiceLevels &&
             contexts_.addresses.emplace(address.number, address).second;
    }
    case raw(Destroy::kId):
      return destroy(get<Destroy>(mad));
    default:
      return false;
  }
}

bool UdEngine::create(const command::CreateQp& request) {
  const QueuePair qp{
      request, {}, {request.space, request.send_ring}, {request.space, request.receive_ring}};
  return request.type == QpType::kUd && request.srq == kNoContext &&
         holds(request.send_ring, kBytesOf<entries::SendRequest>) &&
         holds(request.receive_ring, kBytesOf<entries::ReceiveRequest>) &&
         contexts_.qps.emplace(request.number, qp).second;
}

// It has only the states on the way up to RTS.
bool UdEngine::modify(const command::ModifyQp& request) {
  const auto found = contexts_.qps.find(request.number);
  if (found == contexts_.qps.end()) {
    return false;
  }
  QpContext context = found->second.context;
  const auto take = [&](std::uint32_t attribute, auto member) {
    if ((request.attributes & attribute) != 0) {
      context.*member = request.values.*member;
    }
  };
  take(qp_attribute::kState, &QpContext::state);
  take(qp_attribute::kPort, &QpContext::port);
  take(qp_attribute::kPKeyIndex, &QpContext::pkey_index);
  take(qp_attribute::kQKey, &QpContext::qkey);
  take(qp_attribute::kSendPsn, &QpContext::send_psn);
  if (context.state < found->second.context.state || context.state > QpState::kRts ||
      raw(context.port) == 0 || raw(context.port) > links_.port_count()) {
    return false;
  }
  found->second.context = context;
  return true;
}

bool UdEngine::destroy(const command::Destroy& request) {
  switch (request.kind) {
    case ContextKind::kQp:
      contexts_.rung_qps.erase(request.number);
      return contexts_.qps.erase(request.number) != 0;
    case ContextKind::kCq:
      contexts_.newly_armed_cqs.erase(request.number);
      return contexts_.cqs.erase(request.number) != 0;
    case ContextKind::kRegion:
      return contexts_.regions.erase(request.number) != 0;
    case ContextKind::kAddress:
      return contexts_.addresses.erase(request.number) != 0;
    default:
      return false;
  }
}

bool UdEngine::ring_doorbell(Number qp) {
  if (!contexts_.qps.contains(qp)) {
    return false;
  }
  contexts_.rung_qps.insert(qp);
  return true;
}

bool UdEngine::arm(Number cq, bool solicited_only) {
  if (!contexts_.cqs.contains(cq)) {
    return false;
  }
  contexts_.cqs.at(cq).armed_for_solicited = solicited_only;
  contexts_.newly_armed_cqs.insert(cq);
  return true;
}

bool UdEngine::step() {
  if (!contexts_.newly_armed_cqs.empty()) {
    // A completion that the program has not polled may have crossed the doorbell on the bus.
    const Number number =
        contexts_.newly_armed_cqs.extract(contexts_.newly_armed_cqs.begin()).value();
    CompletionQueue& cq = contexts_.cqs.at(number);
    if (read_index(cq.ring, RingLayout::kConsumerOffset) != cq.ring.index) {
      notify(number, cq);
    }
  } else if (sim::Packet* packet = links_.receive()) {
    receive(*packet) ? links_.consume(*packet) : links_.drop(*packet);
  } else if (!contexts_.rung_qps.empty()) {
    send_next(*contexts_.rung_qps.begin());
  } else {
    return false;
  }
  return true;
}

void UdEngine::send_next(Number number) {
  QueuePair& qp = contexts_.qps.at(number);
  const std::vector<std::uint8_t> slot =
      qp.context.state == QpState::kRts ? take_slot(qp.sends) : std::vector<std::uint8_t>();
  if (slot.empty()) {
    contexts_.rung_qps.erase(number);
    return;
  }
  const auto request = entries::load<entries::SendRequest>(slot);
  const auto address = contexts_.addresses.find(request.datagram.address_handle);
  const bool is_send = request.opcode == raw(WorkOpcode::kSend) ||
                       request.opcode == raw(WorkOpcode::kSendWithImmediate);
  std::vector<std::uint8_t> data;
  const WorkStatus status =
      is_send && address != contexts_.addresses.end() && address->second.domain == qp.setup.domain
          ? gather(qp, request, std::span(slot).subspan(kBytesOf<entries::SendRequest>), data)
          : WorkStatus::kLocalQpOperation;
  const bool failed = status != WorkStatus::kSuccess;
  const bool signaled =
      qp.setup.signal_all || (request.flags & raw(entries::SendFlag::kSignaled)) != 0;
  const Number cq = qp.setup.send_cq;
  if (!failed) {
    transmit(qp, request, address->second.path, data);
  }
  if (failed || signaled) {
    complete(cq,
             {.id = request.id,
              .status = raw(status),
              .opcode = raw(entries::CompletionOpcode::kSend),
              .qp = Qpn{raw(number)}},
             failed);
  }
}

WorkStatus UdEngine::gather(const QueuePair& qp, const entries::SendRequest& request,
                            wire::ConstBytes rest, std::vector<std::uint8_t>& data) {
  if ((request.flags & raw(entries::SendFlag::kInline)) != 0 || request.segments == 0) {
    if (request.length > std::min<std::size_t>(rest.size(), kLargestMtu)) {
      return WorkStatus::kLocalLength;
    }
    data.assign(rest.begin(), rest.begin() + request.length);
    return WorkStatus::kSuccess;
  }
  for (const entries::Segment& segment : segments_in(rest, request.segments)) {
    if (segment.length > kLargestMtu - data.size()) {
      return WorkStatus::kLocalLength;
    }
    data.resize(data.size() + segment.length);
    const command::CreateRegion* region = region_of(qp, segment);
    if (region == nullptr ||
        !function_.read(region->space, region->start + segment.address - region->iova,
                        std::span(data).last(segment.length))) {
      return WorkStatus::kLocalProtection;
    }
  }
  return WorkStatus::kSuccess;
}

// The packet leaves once its data has been read. A function reset may destroy `qp` meanwhile.
void UdEngine::transmit(QueuePair& qp, const entries::SendRequest& request,
                        const AddressVector& path, wire::ConstBytes data) {
  constexpr std::uint32_t kOwnQKey = 1U << 31;
  constexpr std::uint32_t kLow24 = 0xFF'FFFF;
  const PortNumber port = qp.context.port;
  sim::Packet& packet = links_.new_packet();
  packet.dlid = path.dlid;
  packet.slid = links_.lid(port);
  packet.sl = path.sl;
  packet.pkey = links_.pkey(port, qp.context.pkey_index);
  packet.opcode =
      request.opcode == raw(WorkOpcode::kSend) ? wire::Opcode::kUdSendOnly : kUdSendWithImmediate;
  packet.solicited = (request.flags & raw(entries::SendFlag::kSolicited)) != 0;
  packet.destination_qp = Qpn{request.datagram.qp & kLow24};
  packet.source_qp = Qpn{raw(qp.setup.number)};
  packet.qkey = (request.datagram.qkey & kOwnQKey) != 0 ? qp.context.qkey : request.datagram.qkey;
  packet.psn = qp.context.send_psn++ & kLow24;
  packet.immediate_or_msn = be32toh(request.immediate);
  packet.payload = std::make_shared<std::uint8_t[]>(data.size());
  std::ranges::copy(data, packet.payload.get());
  packet.set_payload_size(static_cast<std::uint32_t>(data.size()));
  function_.wait_for_dma();
  links_.send(port, packet);
}

bool UdEngine::receive(const sim::Packet& packet) {
  const auto found = contexts_.qps.find(Number{raw(packet.destination_qp)});
  if (found == contexts_.qps.end() || !packet.is_datagram()) {
    return false;
  }
  QueuePair& qp = found->second;
  if (qp.context.state < QpState::kRtr || packet.qkey != qp.context.qkey ||
      packet.dlid != links_.lid(qp.context.port)) {
    return false;
  }
  const std::vector<std::uint8_t> slot = take_slot(qp.receives);
  if (slot.empty()) {
    return false;
  }
  const WorkStatus status = scatter(qp, slot, packet.data());
  const bool has_immediate = packet.opcode != wire::Opcode::kUdSendOnly;
  complete(qp.setup.receive_cq,
           {.id = entries::load<entries::ReceiveRequest>(slot).id,
            .status = raw(status),
            .opcode = raw(entries::CompletionOpcode::kReceive),
            .length = kGrhBytes + packet.payload_bytes,
            .immediate = has_immediate ? htobe32(packet.immediate_or_msn) : 0,
            .qp = packet.destination_qp,
            .source_qp = packet.source_qp,
            .flags = has_immediate ? raw(entries::CompletionFlag::kImmediate) : 0U,
            .source_lid = packet.slid,
            .sl = packet.sl},
           packet.solicited || status != WorkStatus::kSuccess);
  return true;
}

WorkStatus UdEngine::scatter(const QueuePair& qp, wire::ConstBytes slot, wire::ConstBytes data) {
  const auto request = entries::load<entries::ReceiveRequest>(slot);
  std::uint32_t to_skip = kGrhBytes;
  for (const entries::Segment& segment :
       segments_in(slot.subspan(kBytesOf<entries::ReceiveRequest>), request.segments)) {
    const std::uint32_t skipped = std::min(to_skip, segment.length);
    const auto part = data.first(std::min<std::size_t>(data.size(), segment.length - skipped));
    const command::CreateRegion* region = region_of(qp, segment);
    if (region == nullptr || (region->access & raw(Access::kLocalWrite)) == 0 ||
        !function_.write(region->space, region->start + segment.address - region->iova + skipped,
                         part)) {
      return WorkStatus::kLocalProtection;
    }
    to_skip -= skipped;
    data = data.subspan(part.size());
  }
  return data.empty() ? WorkStatus::kSuccess : WorkStatus::kLocalLength;
}

const command::CreateRegion* UdEngine::region_of(const QueuePair& qp,
                                                 const entries::Segment& segment) const {
  const auto found = contexts_.regions.find(Number{raw(segment.key)});
  if (found == contexts_.regions.end()) {
    return nullptr;
  }
  const command::CreateRegion& region = found->second;
  const std::uint64_t offset = segment.address - region.iova;
  const bool is_within = offset <= region.length && segment.length <= region.length - offset;
  return is_within && region.domain == qp.setup.domain ? &region : nullptr;
}

std::uint64_t UdEngine::Ring::slot_address() const {
  return place.address + RingLayout::kBytes + std::uint64_t{index} * place.slot_bytes();
}

// Memory that has gone looks like an empty ring.
std::uint32_t UdEngine::read_index(const Ring& ring, std::uint32_t offset) {
  regs::WordBytes bytes{};
  return function_.read(ring.space, ring.place.address + offset, bytes)
             ? regs::get_word(bytes) & ring.place.capacity()
             : ring.index;
}

std::vector<std::uint8_t> UdEngine::take_slot(Ring& ring) {
  std::vector<std::uint8_t> slot(ring.place.slot_bytes());
  if (read_index(ring, RingLayout::kProducerOffset) == ring.index ||
      !function_.read(ring.space, ring.slot_address(), slot)) {
    return {};
  }
  ring.index = ring.next();
  function_.write(ring.space, ring.place.address + RingLayout::kConsumerOffset,
                  entries::encode(ring.index));
  return slot;
}

void UdEngine::complete(Number number, const entries::Completion& completion, bool solicited) {
  const auto found = contexts_.cqs.find(number);
  if (found == contexts_.cqs.end()) {
    return;
  }
  CompletionQueue& cq = found->second;
  if (cq.ring.next() == read_index(cq.ring, RingLayout::kConsumerOffset)) {
    function_.raise({entries::EventKind::kAsync, raw(AsyncEvent::kCqError), raw(number)});
    return function_.report(entries::Error::kRingOverrun, raw(number));
  }
  function_.write(cq.ring.space, cq.ring.slot_address(), entries::encode(completion));
  cq.ring.index = cq.ring.next();
  const bool is_receive = completion.opcode == raw(entries::CompletionOpcode::kReceive);
  function_.write(
      cq.ring.space, cq.ring.place.address + RingLayout::kProducerOffset,
      entries::encode(cq.ring.index),
      is_receive ? MyFunction::Purpose::kReceiveCompletion : MyFunction::Purpose::kSendCompletion);
  if (solicited || cq.armed_for_solicited == false) {
    notify(number, cq);
  }
}

void UdEngine::notify(Number number, CompletionQueue& cq) {
  if (cq.armed_for_solicited) {
    cq.armed_for_solicited.reset();
    function_.raise({.kind = entries::EventKind::kCompletion, .number = raw(number)});
  }
}
