#pragma once

#include "mock_queue_pair.hpp"

namespace verbena::platform {

// A star at 100 Gb/s that is up, with a multicast group of hosts 2 and 3. Settings may give it
// another topology.
struct TransportBench : Star {
  using Qp = MockQueuePair;

  struct Pair {
    Qp& a;
    Qp& b;
  };

  explicit TransportBench(const std::vector<std::string>& overrides = {})
      : Star(on_edr(overrides)) {
    const std::vector<Guid> members{scenario.topology[host(2)].guid,
                                    scenario.topology[host(3)].guid};
    group = manager.manager().add_group({members, members});
    manager.bring_up();
  }

  static std::vector<std::string> on_edr(std::vector<std::string> overrides) {
    overrides.insert(overrides.begin(), {"fabric.link=4xEDR", "fabric.mtu=4096"});
    return overrides;
  }

  // Two paths lead from host 2 to host 3, one of them 2 us longer, and switches use both.
  static std::vector<std::string> reordering(unsigned seed) {
    return {"fabric.topology=fat-tree:radix=4,levels=2",
            "cable.long.where=spine0",
            "cable.long.length=200m",
            "switch.adaptive=free",
            "nic.out_of_order=true",
            "run.seed=" + std::to_string(seed)};
  }

  PortRef host(std::uint8_t number) const {
    return {scenario.topology.hosts().at(number - 1U), PortNumber{1}};
  }
  PortRef hub(std::uint8_t number) const { return scenario.topology[host(number)].peer.value(); }

  Qp& create(std::uint8_t on, QpType type) {
    const Qpn number{raw(chip::QueuePairs::kFirstQp) + static_cast<std::uint32_t>(qps.size())};
    return qps.emplace_back(platform, host(on), number, type);
  }

  // With `settings`.
  void bring_to(Qp& qp, QpState last, const Qp& peer) const {
    QpContext context = settings;
    context.peer = peer.number;
    context.path.dlid = peer.lid();
    for (const QpState state : {QpState::kInit, QpState::kRtr, QpState::kRts}) {
      if (state <= last) {
        context.state = state;
        qp.nic.modify(qp.number, context);
      }
    }
  }

  Pair connect(QpType type = QpType::kRc, std::uint8_t from = 2, std::uint8_t to = 3) {
    const Pair pair{create(from, type), create(to, type)};
    bring_to(pair.a, QpState::kRts, pair.b);
    bring_to(pair.b, QpState::kRts, pair.a);
    return pair;
  }

  static chip::SendWork work(WorkOpcode opcode, std::uint32_t length, std::uint64_t local = 0,
                             std::uint64_t remote = 0) {
    return {.opcode = opcode,
            .length = length,
            .immediate = 0xCAFE,
            .remote_address = remote,
            .remote_key = Qp::kKey,
            .segments = {{local, length, Qp::kKey}}};
  }

  static chip::SendWork datagram(const Qp& to, std::uint32_t length) {
    chip::SendWork send = work(WorkOpcode::kSendWithImmediate, length);
    send.to.dlid = to.lid();
    send.remote_qp = to.number;
    send.remote_qkey = Qp::kQKey;
    return send;
  }

  static bool same(const Qp& one, std::uint64_t here, const Qp& other, std::uint64_t there,
                   std::size_t length) {
    return std::memcmp(&one.memory[here], &other.memory[there], length) == 0;
  }

  void check_totals() {
    chip::Tally total;
    for (std::uint32_t node = 0; node < scenario.topology.nodes.size(); ++node) {
      const chip::Tally& tally = platform.chip(NodeIndex{node}).tally();
      total.sent += tally.sent + tally.copied;
      total.delivered += tally.delivered + tally.dropped;
    }
    BOOST_TEST(total.sent == total.delivered + platform.packets().count_data_packets());
  }

  // The PSNs wrap within a few packets.
  QpContext settings{.access = 0xF,
                     .mtu = Mtu::k4096,
                     .timeout = 4,
                     .retries = 7,
                     .rnr_retries = 7,
                     .min_rnr_timer = 1,
                     .max_reads_out = 4,
                     .max_reads_in = 4,
                     .qkey = Qp::kQKey,
                     .receive_psn = 0xFF'FFFD,
                     .send_psn = 0xFF'FFFD};
  Lid group{};
  std::deque<Qp> qps;
};

}  // namespace verbena::platform
