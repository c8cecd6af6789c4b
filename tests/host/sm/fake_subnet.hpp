#pragma once

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <deque>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "host/sm/fabrics.hpp"
#include "verbena/firmware/wire/sa.hpp"
#include "verbena/host/sm/agents.hpp"
#include "verbena/host/sm/election.hpp"
#include "verbena/host/sm/subnet_manager.hpp"

namespace verbena::sm::test {

// A fabric whose agents answer directed routes at once, with a manager on its first host. Each
// Port::info and Node::switch_info is the hardware's own. It has one alarm, and raises no traps.
class FakeSubnet : public Fabric, public MadPort {
 public:
  static constexpr unsigned kMulticastCapacity = 40;
  using Message = std::vector<std::uint8_t>;

  explicit FakeSubnet(Fabric fabric, Options options = {})
      : Fabric(std::move(fabric)), sm(*this, std::move(options)) {
    for (std::uint32_t node = 0; node < nodes.size(); ++node) {
      reset(NodeIndex{node});
    }
    sm.keep_watch();
    sm.on_sweep([this](const SweepReport&) { ++sweeps; });
  }

  void reset(NodeIndex index) {
    namespace info = wire::port_info;
    Node& node = (*this)[index];
    for (Port& port : node.ports) {
      port.info = {};
      info::kCapabilityMask.set(port.info, info::kHasSlMapping | info::kHasExtendedSpeeds |
                                               info::kHasClientReregistration);
      info::kMtuCap.set(port.info, Mtu::k4096);
      info::kVlCap.set(port.info, VlCount::k4);
      info::kLinkWidthActive.set(port.info, width_bit(LinkWidth::k4x));
      info::kLinkSpeedExtActive.set(port.info, 8);  // NDR
      info::kState.set(port.info, port.is_end_port() ? PortState::kActive : PortState::kDown);
    }
    if (node.is_switch()) {
      node.switch_info = {};
      wire::switch_info::kLinearFdbCap.set(node.switch_info, 1024);
      wire::switch_info::kMulticastFdbCap.set(node.switch_info, kMulticastCapacity);
      wire::switch_info::kOptimizedSl2Vl.set(node.switch_info, 1);
    }
    std::erase_if(blocks_,
                  [index](const auto& block) { return std::get<0>(block.first) == index; });
    for (const Port& port : node.ports) {
      if (port.peer) {
        set_link(*port.peer, PortState::kInit);
      }
    }
  }

  // Returns the other end.
  PortRef unplug(PortRef end) {
    const PortRef other = (*this)[end].peer.value();
    set_link(end, PortState::kDown);
    disconnect(end);
    return other;
  }

  void plug(PortRef one, PortRef other) {
    connect(one, other);
    set_link(one, PortState::kInit);
  }

  void sweep() {
    sets.clear();
    sm.sweep();
    settle();
  }

  void settle() {
    while (!replies_.empty()) {
      const wire::Mad reply = replies_.front();
      replies_.pop_front();
      sm.receive(reply, {});
    }
  }

  void pass(Picoseconds duration) {
    const Picoseconds end = time_ + duration;
    for (settle(); alarm_ <= end; settle()) {
      time_ = std::exchange(alarm_, kNever);
      sm.wake();
    }
    time_ = end;
  }

  Message ask(wire::ConstBytes request) {
    answers.clear();
    sm.receive(request, {});
    settle();
    BOOST_REQUIRE_EQUAL(answers.size(), 1);
    return answers.front();
  }

  Lid lid_of(PortRef port) const { return wire::port_info::kLid.get((*this)[port].info); }
  Gid gid_of(PortRef port) const { return {kDefaultSubnetPrefix, (*this)[port].guid}; }

  bool all_hosts_connect() {
    return std::ranges::all_of(hosts, [this](PortRef from) {
      return std::ranges::all_of(hosts, [&](PortRef to) {
        return from == to || receivers(from, lid_of(to)) == std::vector{to};
      });
    });
  }

  // Where a packet arrives, by the tables that the switches hold.
  std::vector<PortRef> receivers(PortRef exit, Lid dlid) {
    const auto entry = (*this)[exit].peer;
    if (!entry || (*this)[exit].state() != PortState::kActive) {
      return {};
    }
    if (!(*this)[entry->node].is_switch()) {
      return {*entry};
    }
    std::vector<PortRef> reached;
    for (unsigned number = 1; number <= (*this)[entry->node].port_count(); ++number) {
      const PortRef next{entry->node, static_cast<PortNumber>(number)};
      if (next != *entry && forwards(next, dlid)) {
        std::ranges::copy(receivers(next, dlid), std::back_inserter(reached));
      }
    }
    std::ranges::sort(reached);
    return reached;
  }

  std::size_t count_sets(wire::AttributeId attribute) const {
    return std::ranges::count(sets, attribute,
                              [](const wire::Mad& set) { return wire::mad::kAttribute.get(set); });
  }

  SubnetManager sm;
  unsigned sweeps = 0;
  unsigned lid_routed_requests = 0;  // which get no answer
  std::vector<wire::Mad> sets;
  std::vector<Message> answers;  // all that the manager sent, but for its own requests
  std::set<NodeIndex> silent;
  std::function<bool(NodeIndex, const wire::Mad&)> loses;
  std::optional<SmInfo> rival;                          // answers on any port
  std::function<void(const wire::Mad&)> after_request;  // of the manager's

 private:
  void send(wire::ConstBytes bytes, const wire::MadAddress& /*to*/) override {
    if (wire::is_response(wire::mad::kMethod.get(bytes))) {
      answers.emplace_back(bytes.begin(), bytes.end());
      return;
    }
    wire::Mad smp{};
    std::ranges::copy(bytes, smp.begin());
    if (wire::mad::kClass.get(smp) == wire::MadClass::kLidRouted) {
      ++lid_routed_requests;
      return;
    }
    std::optional<PortRef> at = hosts.front();
    for (unsigned hop = 1; at && hop <= wire::smp::kHopCount.get(smp); ++hop) {
      at = (*this)[PortRef{at->node, wire::smp::kInitialPath[hop].get(smp)}].peer;
    }
    if (at && !silent.contains(at->node) && !(loses && loses(at->node, smp))) {
      wire::Mad& reply = replies_.emplace_back(smp);
      std::ranges::copy(serve(*at, smp), wire::smp::data(reply).begin());
      wire::mad::kMethod.set(reply, wire::Method::kGetResponse);
    }
    if (after_request) {
      after_request(smp);
    }
  }

  Picoseconds now() const override { return time_; }
  void wake_at(Picoseconds time) override { alarm_ = time; }

  AttributeData serve(PortRef entry, const wire::Mad& smp) {
    Node& node = (*this)[entry.node];
    const wire::AttributeId attribute = wire::mad::kAttribute.get(smp);
    const bool is_set = wire::mad::kMethod.get(smp) == wire::Method::kSet;
    AttributeData data = data_of(smp);
    if (is_set) {
      sets.push_back(smp);
    }
    if (attribute == wire::node_info::kId) {
      wire::node_info::kNodeType.set(data, node.type);
      wire::node_info::kPortCount.set(data, node.port_count());
      wire::node_info::kNodeGuid.set(data, node.guid);
      wire::node_info::kPortGuid.set(data, node.guid);
      wire::node_info::kLocalPort.set(data, entry.port);
    } else if (attribute == wire::port_info::kId) {
      Port& port = node.ports[raw(wire::port_info::modifier::kPort.get(smp))];
      if (wire::port_info::kState.get(data) == PortState::kNoChange ||
          port.state() == PortState::kDown) {
        wire::port_info::kState.set(data, port.state());
      }
      return port.info = is_set ? data : port.info;
    } else if (attribute == wire::switch_info::kId) {
      const auto& changed = wire::switch_info::kPortStateChange;
      changed.set(data, changed.get(node.switch_info) && !changed.get(data));
      return node.switch_info = is_set ? data : node.switch_info;
    } else if (attribute == wire::sm_info::kId) {
      return rival.value_or(SmInfo{.state = ManagerState::kNotActive}).encode();
    } else if (is_set) {
      blocks_[{entry.node, attribute, wire::mad::kModifier.get(smp)}] = data;
    }
    return data;
  }

  void set_link(PortRef end, PortState state) {
    for (const PortRef port : {end, (*this)[end].peer.value()}) {
      wire::port_info::kState.set((*this)[port].info, state);
      wire::switch_info::kPortStateChange.set((*this)[port.node].switch_info, true);
    }
  }

  // For switches of fewer than 16 ports.
  bool forwards(PortRef exit, Lid dlid) {
    if (is_multicast(dlid)) {
      const unsigned number = multicast_number(dlid);
      const AttributeData& block = blocks_[{exit.node, wire::multicast_table::kId, number / 32}];
      return (wire::multicast_table::kMasks[number % 32].get(block) >> raw(exit.port) & 1) != 0;
    }
    const AttributeData& block = blocks_[{exit.node, wire::linear_table::kId, raw(dlid) / 64}];
    return wire::linear_table::kPorts[raw(dlid) % 64].get(block) == exit.port;
  }

  std::map<std::tuple<NodeIndex, wire::AttributeId, std::uint32_t>, AttributeData> blocks_;
  std::deque<wire::Mad> replies_;
  Picoseconds time_;
  Picoseconds alarm_ = kNever;
};

}  // namespace verbena::sm::test
