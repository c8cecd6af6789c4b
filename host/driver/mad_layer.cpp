#include "verbena/host/driver/mad_layer.hpp"

#include <algorithm>

namespace verbena::driver {
namespace {

using namespace wire;

// Linux's times.
constexpr Picoseconds kAckTimeout = milliseconds(2'000);
constexpr Picoseconds kReassemblyTimeout = milliseconds(40'000);
constexpr Picoseconds kLateSegmentTime = milliseconds(10'000);

constexpr Field<> kOui{296, 24};

bool is_response(ConstBytes packet) {
  return wire::is_response(mad::kMethod.get(packet));
}

bool is_rmpp(ConstBytes packet) {
  return class_has_rmpp(mad::kClass.get(packet)) && rmpp::kActive.get(packet);
}

bool takes_class(const AgentSpec& spec, PortNumber port, MadClass mad_class, unsigned version,
                 std::uint32_t oui) {
  return spec.port == port && spec.mad_class == mad_class && spec.class_version == version &&
         (!class_has_oui(mad_class) || spec.oui == oui);
}

}  // namespace

std::optional<AgentId> MadLayer::add_agent(const AgentSpec& spec, Handler handler) {
  for (const auto& [id, other] : agents_) {
    if (takes_class(other.spec, spec.port, spec.mad_class, spec.class_version, spec.oui) &&
        (other.spec.methods & spec.methods).any()) {
      return std::nullopt;
    }
  }
  const AgentId id{++agents_added_};
  agents_.emplace(id, Agent{id, spec, std::move(handler)});
  return id;
}

void MadLayer::remove_agent(AgentId agent) {
  const auto removed = agents_.extract(agent);
  for (const auto& [key, outbound] : removed.mapped().outbound) {
    timers_.erase(outbound.timer);
  }
  for (const auto& [key, inbound] : removed.mapped().inbound) {
    timers_.erase(inbound.timer);
  }
}

void MadLayer::send(AgentId agent, ConstBytes mad, const MadAddress& to, Patience patience) {
  if (snoop_) {
    snoop_(mad);
  }
  Agent& sender = agents_.at(agent);
  Outbound outbound{{mad.begin(), mad.end()}, to, patience};
  Key key{mad::kTransactionId.get(mad), mad::kClass.get(mad), is_response(mad), to.lid};
  if (!key.is_response) {
    key.transaction = std::uint64_t{raw(agent)} << 32 | static_cast<std::uint32_t>(key.transaction);
    key.peer = kNoLid;
    mad::kTransactionId.set(outbound.message, key.transaction);
  }
  if (sender.spec.rmpp && is_rmpp(mad)) {
    outbound.rmpp.emplace(mad.size(), key.mad_class);
  } else {
    outbound.message.resize(kMadBytes);
  }
  outbound.timer = timers_.end();

  if (!outbound.rmpp && patience.timeout == Picoseconds{}) {
    return transmit(sender, key, outbound);
  }
  finish(sender, key);
  if (sender.outbound.size() == kMostUnfinished) {
    return sender.handler({mad.first(mad::kHeaderBytes), to, true});
  }
  transmit(sender, key, sender.outbound.emplace(key, std::move(outbound)).first->second);
}

void MadLayer::transmit(Agent& agent, const Key& key, Outbound& outbound) {
  Picoseconds timeout = outbound.patience.timeout;
  if (outbound.rmpp) {
    while (const std::optional<Mad> segment = outbound.rmpp->next_segment(outbound.message)) {
      device_.post_mad(agent.spec.port, *segment, outbound.to);
    }
    if (!outbound.rmpp->done() && (timeout == Picoseconds{} || timeout > kAckTimeout)) {
      timeout = kAckTimeout;
    }
  } else {
    Mad packet;
    std::ranges::copy(outbound.message, packet.begin());
    device_.post_mad(agent.spec.port, packet, outbound.to);
  }
  if (timeout != Picoseconds{}) {
    set_timer(outbound.timer, {device_.now() + timeout, agent.id, key, false});
  }
}

void MadLayer::receive(PortNumber port, const Mad& mad, const MadAddress& from) {
  Agent* agent = agent_for(port, mad);
  if (agent == nullptr) {
    refuse(port, mad, from);
  } else if (agent->spec.rmpp && is_rmpp(mad)) {
    receive_rmpp(*agent, mad, from);
  } else {
    deliver(*agent, mad, from);
  }
}

MadLayer::Agent* MadLayer::agent_for(PortNumber port, const Mad& mad) {
  if (is_response(mad)) {
    const auto agent = agents_.find(static_cast<AgentId>(mad::kTransactionId.get(mad) >> 32));
    return agent != agents_.end() && agent->second.spec.port == port ? &agent->second : nullptr;
  }
  for (auto& [id, agent] : agents_) {
    if (takes_class(agent.spec, port, mad::kClass.get(mad), mad::kClassVersion.get(mad),
                    kOui.get(mad)) &&
        agent.spec.methods[raw(mad::kMethod.get(mad))]) {
      return &agent;
    }
  }
  return nullptr;
}

void MadLayer::refuse(PortNumber port, Mad request, const MadAddress& from) {
  if (const Method method = mad::kMethod.get(request);
      method == Method::kGet || method == Method::kSet) {
    mad::kMethod.set(request, Method::kGetResponse);
    mad::kStatus.set(request, MadStatus::kUnsupportedAttribute);
    smp::kReturning.set(request, mad::kClass.get(request) == MadClass::kDirectedRoute);
    device_.post_mad(port, request, from);
  }
}

// A response counts only while its request is waiting.
void MadLayer::deliver(Agent& agent, ConstBytes mad, const MadAddress& from) {
  if (!is_response(mad) ||
      finish(agent, {mad::kTransactionId.get(mad), mad::kClass.get(mad), false, kNoLid}) ||
      (agent.spec.user_rmpp && is_rmpp(mad))) {
    agent.handler({mad, from});
  }
}

void MadLayer::receive_rmpp(Agent& agent, const Mad& mad, const MadAddress& from) {
  const rmpp::Type type = rmpp::kType.get(mad);
  const bool known_version = rmpp::kVersion.get(mad) == 1;
  if (known_version && type == rmpp::Type::kData) {
    return receive_segment(agent, mad, from);
  }
  // The rest are about a transfer that runs the other way.
  const Key key{mad::kTransactionId.get(mad), mad::kClass.get(mad), !is_response(mad),
                is_response(mad) ? kNoLid : from.lid};
  const auto found = agent.outbound.find(key);
  const bool ends_transfer = type == rmpp::Type::kStop || type == rmpp::Type::kAbort;
  RmppStatus status = known_version ? RmppStatus::kBadType : RmppStatus::kBadVersion;
  if (known_version && type == rmpp::Type::kAck) {
    if (found == agent.outbound.end() || !found->second.rmpp || found->second.rmpp->done()) {
      return;
    }
    Outbound& outbound = found->second;
    const std::uint32_t acked_before = outbound.rmpp->acked();
    status = outbound.rmpp->take_ack(mad);
    if (status == RmppStatus::kOk) {
      if (outbound.rmpp->acked() > acked_before) {
        outbound.retried = 0;
      }
      if (outbound.rmpp->done() && outbound.patience.timeout == Picoseconds{}) {
        finish(agent, key);
      } else {
        transmit(agent, key, outbound);
      }
      return;
    }
  }
  finish(agent, key);
  if (!ends_transfer) {
    device_.post_mad(agent.spec.port, rmpp_abort(mad, status), from);
  }
}

void MadLayer::receive_segment(Agent& agent, const Mad& mad, const MadAddress& from) {
  const Key key{mad::kTransactionId.get(mad), mad::kClass.get(mad), is_response(mad), from.lid};
  auto found = agent.inbound.find(key);
  if (found == agent.inbound.end()) {
    if (rmpp::kSegment.get(mad) != 1 || agent.unfinished_inbound == kMostUnfinished) {
      return;
    }
    found = agent.inbound.emplace(key, Inbound{.timer = timers_.end()}).first;
    ++agent.unfinished_inbound;
  }
  const RmppReceiver::Outcome outcome = found->second.rmpp.take_segment(mad);
  agent.unfinished_inbound -= outcome.message ? 1 : 0;
  const Picoseconds kept = found->second.rmpp.complete() ? kLateSegmentTime : kReassemblyTimeout;
  set_timer(found->second.timer, {device_.now() + kept, agent.id, key, true});
  if (outcome.reply) {
    device_.post_mad(agent.spec.port, *outcome.reply, from);
  }
  if (outcome.message) {
    deliver(agent, *outcome.message, from);
  }
}

void MadLayer::wake() {
  const Picoseconds now = device_.now();
  if (wake_time_ <= now) {
    wake_time_ = kNever;
  }
  while (!timers_.empty() && timers_.begin()->time <= now) {
    const Timer timer = *timers_.begin();
    Agent& agent = agents_.at(timer.agent);
    if (timer.inbound) {
      timers_.erase(timers_.begin());
      agent.unfinished_inbound -= agent.inbound.extract(timer.key).mapped().rmpp.complete() ? 0 : 1;
    } else {
      time_out(agent, timer.key);
    }
  }
  ask_for_wake();
}

void MadLayer::time_out(Agent& agent, const Key& key) {
  Outbound& outbound = agent.outbound.at(key);
  if (outbound.retried++ < outbound.patience.retries) {
    if (outbound.rmpp) {
      outbound.rmpp->rewind();
    }
    return transmit(agent, key, outbound);
  }
  const MadMessage message = std::move(outbound.message);
  const MadAddress to = outbound.to;
  finish(agent, key);
  agent.handler({ConstBytes(message).first(mad::kHeaderBytes), to, true});
}

// False if no such send was unfinished.
bool MadLayer::finish(Agent& agent, const Key& key) {
  const auto finished = agent.outbound.extract(key);
  if (finished) {
    timers_.erase(finished.mapped().timer);
  }
  return !finished.empty();
}

void MadLayer::set_timer(Timers::iterator& timer, const Timer& value) {
  if (timer != timers_.end()) {
    timers_.erase(timer);
  }
  timer = timers_.insert(value).first;
  ask_for_wake();
}

void MadLayer::ask_for_wake() {
  if (!timers_.empty() && timers_.begin()->time < wake_time_) {
    device_.wake_at(wake_time_ = timers_.begin()->time);
  }
}

}  // namespace verbena::driver
