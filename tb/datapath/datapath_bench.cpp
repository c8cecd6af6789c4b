// The bench of the switch's data path: a link partner on every port, and a scoreboard.

#include <deque>

#include "link_partner.hpp"
#include "verbena/firmware/regs/forwarding.hpp"
#include "verbena/firmware/regs/mailbox.hpp"
#include "verbena/rtl_models/rtl/apb_master.hpp"

namespace verbena::tb {
namespace {

using datapath::bit_of;
using datapath::PortMask;
using datapath::Reason;
using datapath::Report;

constexpr Picoseconds kFlitTimeAtNdr{1280};

class DatapathBench {
 public:
  DatapathBench(Run& run, Configuration configuration)
      : run_(run),
        configuration_(std::move(configuration)),
        ports_(static_cast<unsigned>(configuration_.ports.size() - 1)) {
    run.core.power_on([this] {
      pins_.set_straps(ports_, configuration_.per_vl, configuration_.shared);
      for (unsigned port = 0; port <= ports_; ++port) {
        pins_.set_link(port, true, configuration_.ports[port].flit_time);
      }
    });
    for (unsigned port = 0; port <= ports_; ++port) {
      partners_.emplace_back(port, configuration_, pins_, scoreboard_);
    }
    configuration_.write_registers(run, [this](std::uint32_t address, std::uint32_t word) {
      write(address, word);
      const bool is_write_only =
          regs::port::kWindow.holds(address) &&
          regs::port::Sl2VlAll::kPlace.holds(regs::port::kWindow.offset(address), 4);
      Run::expect(is_write_only || read(address, 4) == word, "a register reads as it was written");
    });
  }

  // Each external port sends packets of 2 KiB to the next, without a pause.
  void run_at_full_load(std::uint64_t cycles) {
    std::vector<Scoreboard::Packet> packets(ports_ + 1);
    for (unsigned port = 1; port <= ports_; ++port) {
      packets[port] = make_packet(port, static_cast<Lid>(port % ports_ + 1), Vl{}, 2072);
    }
    while (cycles-- > 0) {
      for (unsigned port = 1; port <= ports_; ++port) {
        partners_[port].drain(Vl{});
        if (partners_[port].can_take_a_packet()) {
          partners_[port].send(packets[port]);
        }
      }
      cycle({});
    }
  }

  void run_random_traffic(unsigned cycles) {
    const double load = run_.chance(0.7) ? 1 : 0.01;
    const double drain_rate = run_.chance(0.5) ? 0.3 : 0.005;
    const double management_share = run_.chance(0.2) ? 0.5 : 0.03;
    while (cycles-- > 0) {
      for (unsigned port = 0; port <= ports_; ++port) {
        if (port != stalled_port_ && run_.chance(drain_rate)) {
          drain(port);
        }
        if (partners_[port].can_take_a_packet() && run_.chance(port == 0 ? load / 50 : load)) {
          send_at_random(port, management_share);
        }
      }
      pins_.set_repeat_flow(run_.chance(0.002) ? run_.random() : 0);
      run_.chance(0.002) ? rewrite_a_route() : cycle({});
    }
    pins_.set_repeat_flow(0);
  }

  // The port's partner frees no credits, so that the heads of its VLs grow too old.
  void stall_a_port() {
    stalled_port_ = draw_port();
    regs::port::Policy policy = configuration_.ports[*stalled_port_].policy;
    policy.hoq_life = 0;
    policy.vl_stall_count = static_cast<std::uint8_t>(run_.draw(0, 2));
    write(regs::port::Policy::kPlace.address(*stalled_port_), policy.encode());
    scoreboard_.excuse(*stalled_port_, Reason::kTooOld);
  }

  void pull_a_cable() {
    const unsigned port = draw_port();
    while (!partners_[port].is_quiet()) {
      drain_all_and_cycle();
    }
    // The switch registers the link's state, and counts a packet that it starts meanwhile.
    not_ready_ = bit_of(port);
    partners_[port].lose_link();
    scoreboard_.excuse(port, Reason::kInactive);
    cycle({});
    not_ready_ = 0;
  }

  void finish() {
    constexpr unsigned kLongestDrain = 400'000;
    unsigned quiet_cycles = 0;
    for (unsigned cycles = 0; quiet_cycles < 4; ++cycles) {
      Run::expect(cycles < kLongestDrain, "every packet leaves or is discarded in the end");
      drain_all_and_cycle();
      const bool is_quiet =
          pins_.is_idle() && std::ranges::all_of(partners_, &LinkPartner::is_quiet);
      Run::expect(!is_quiet || quiet_cycles == 0 || scoreboard_.empty(),
                  "an idle switch holds no packet");
      quiet_cycles = is_quiet ? quiet_cycles + 1 : 0;
    }
    Run::expect(std::ranges::all_of(partners_, &LinkPartner::has_all_credits),
                "an empty switch has given back every credit");
    for (const auto& [address, total] : scoreboard_.totals()) {
      Run::expect(read(address, 8) == total, "the totals count what has happened");
    }
    regs::WordBytes word{};
    Run::expect(!registers_.read(regs::mailbox::kWindow.base, word).is_answered,
                "another block's address gets PSLVERR");
    Run::expect(read(regs::port::XmitWait::kPlace.address(1), 8) == blocked_cycles_,
                "xmit_wait counts the cycles in which the output was blocked");
  }

 private:
  unsigned draw_port() { return static_cast<unsigned>(run_.draw(1, ports_)); }

  void drain(unsigned port) {
    for (unsigned vl = 0; vl < count_of(configuration_.ports[port].control.vls); ++vl) {
      partners_[port].drain(static_cast<Vl>(vl));
    }
  }

  void drain_all_and_cycle() {
    for (unsigned port = 0; port <= ports_; ++port) {
      if (port != stalled_port_) {
        drain(port);
      }
    }
    cycle({});
  }

  // One byte, which must leave the rest of its word alone, while packets are being looked up.
  void rewrite_a_route() {
    const auto lid =
        static_cast<std::uint32_t>(run_.draw(0, configuration_.linear_table.size() - 1));
    registers_.write(regs::forwarding::LinearTable::kPlace.address() + lid,
                     {&configuration_.linear_table[lid], 1});
  }

  Scoreboard::Packet make_packet(unsigned input, Lid dlid, Vl vl, std::size_t size) {
    auto packet = std::make_shared<Stimulus>(Stimulus{input, std::vector<std::uint8_t>(size)});
    std::ranges::generate(packet->bytes,
                          [this] { return static_cast<std::uint8_t>(run_.random()); });
    const bool has_grh = size >= 64 && run_.chance(0.2);
    packet->pkey = kBenchPkeys.at(run_.chance(0.7) ? 0 : run_.draw(0, kBenchPkeys.size() - 1));
    packet->route = static_cast<PortNumber>(input == 0 && run_.chance(0.5) ? draw_port() : 0);
    wire::lrh::kVl.set(packet->bytes, vl);
    wire::lrh::kNextHeader.set(packet->bytes,
                               has_grh ? wire::NextHeader::kGrh : wire::NextHeader::kBth);
    wire::lrh::kDlid.set(packet->bytes, dlid);
    wire::lrh::kPacketWords.set(packet->bytes, static_cast<std::uint32_t>(size / 4));
    wire::bth::kPKey.set(
        wire::Bytes(packet->bytes).subspan(wire::lrh::kBytes + (has_grh ? wire::grh::kBytes : 0)),
        packet->pkey);
    return packet;
  }

  void send_at_random(unsigned port, double management_share) {
    using Manner = LinkPartner::Manner;
    const std::array<std::uint64_t, 4> lids{run_.draw(0, 150), run_.draw(0, 150),
                                            raw(kFirstMulticastLid) + run_.draw(0, 6),
                                            run_.chance(0.8) ? 1 : run_.draw(0xFFFE, 0xFFFF)};
    // Sizes near an MTU's limit, or a flit's, or any.
    const std::array<std::uint64_t, 4> words{(256U << run_.draw(0, 1)) + run_.draw(20, 23),
                                             run_.draw(15, 17), run_.draw(6, 80),
                                             run_.draw(6, run_.chance(0.1) ? 1045 : 300)};
    const unsigned vls = count_of(configuration_.ports[port].control.vls);
    const Vl vl =
        run_.chance(management_share) ? kManagementVl : static_cast<Vl>(run_.draw(0, vls - 1));
    partners_[port].send(make_packet(port, static_cast<Lid>(lids.at(run_.draw(0, 3))), vl,
                                     4 * words.at(run_.draw(0, 3))),
                         run_.chance(0.01)               ? Manner::kLost
                         : port == 1 && run_.chance(0.1) ? Manner::kIgnoringCredits
                                                         : Manner::kProper);
  }

  void write(std::uint32_t address, std::uint32_t word) {
    Run::expect(registers_.write(address, std::bit_cast<regs::WordBytes>(word)).is_answered,
                "a register takes a write");
  }

  std::uint64_t read(std::uint32_t address, std::size_t size) {
    std::array<std::uint8_t, 8> bytes{};
    Run::expect(registers_.read(address, std::span(bytes).first(size)).is_answered,
                "a register answers a read");
    return std::bit_cast<std::uint64_t>(bytes);
  }

  void cycle(const std::function<void()>& sample) {
    pins_.clear_inputs();
    PortMask ready = 0;
    for (unsigned port = 0; port <= ports_; ++port) {
      partners_[port].drive(now_);
      ready |= partners_[port].is_ready(now_) ? bit_of(port) & ~not_ready_ : 0;
    }
    pins_.set_ready(ready);
    run_.core.settle();
    if (sample) {
      sample();
    }
    pins_.for_each_refused([this](unsigned port, const Report& report) {
      scoreboard_.refused(port, report.tag, static_cast<Reason>(report.detail));
    });
    pins_.for_each_routed([this](unsigned port, const Report& report) {
      scoreboard_.routed(port, report.tag, report.detail);
    });
    pins_.for_each_discard([this](unsigned port, const Report& report) {
      scoreboard_.discarded(port, report.tag, static_cast<Reason>(report.detail));
    });
    datapath::for_each_in(pins_.sending() & ready,
                          [this](unsigned port) { partners_[port].take(now_); });
    blocked_cycles_ += (pins_.blocked() & ready & bit_of(1)) != 0 ? 1 : 0;
    run_.core.tick();
    now_ += nanoseconds(1);
  }

  Run& run_;
  Configuration configuration_;
  unsigned ports_;
  datapath::Pins pins_{run_.core};
  rtl::ApbMaster registers_{run_.core,
                            [this](const std::function<void()>& sample) { cycle(sample); }};
  Scoreboard scoreboard_;
  std::deque<LinkPartner> partners_;
  std::optional<unsigned> stalled_port_;
  PortMask not_ready_ = 0;
  std::uint64_t blocked_cycles_ = 0;  // of port 1
  Picoseconds now_;
};

}  // namespace

void bench_datapath(Run& run, unsigned ports) {
  DatapathBench bench(run, Configuration::random(run, ports));
  bench.run_random_traffic(6000);
  if (run.chance(0.2)) {
    bench.stall_a_port();
  } else if (run.chance(0.3)) {
    bench.pull_a_cable();
  }
  bench.run_random_traffic(3000);
  bench.finish();
  // Only a long run at full load uses a buffer's cells for a second and a third time.
  if (run.chance(0.15)) {
    DatapathBench long_run(run, Configuration::plain(ports, kFlitTimeAtNdr));
    long_run.run_at_full_load(25'000);
    long_run.finish();
  }
}

void load_datapath(Run& run, unsigned ports, std::uint64_t cycles) {
  DatapathBench(run, Configuration::plain(ports, kFlitTimeAtNdr)).run_at_full_load(cycles);
}

}  // namespace verbena::tb
