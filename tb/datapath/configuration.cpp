#include "configuration.hpp"

#include "verbena/firmware/regs/forwarding.hpp"

namespace verbena::tb {

using datapath::bit_of;
using datapath::PortMask;
using datapath::Reason;

Configuration Configuration::plain(unsigned ports, Picoseconds flit_time) {
  Configuration made;
  for (unsigned number = 0; number <= ports; ++number) {
    made.ports.push_back({.flit_time = number == 0 ? nanoseconds(1) : flit_time,
                          .control = {PortState::kActive, VlCount::k8, Mtu::k4096},
                          .sl2vl = std::vector<std::array<std::uint32_t, 2>>(ports + 1)});
    made.linear_table.push_back(static_cast<std::uint8_t>(number));
  }
  made.linear_top = static_cast<Lid>(ports);
  return made;
}

Configuration Configuration::random(Run& run, unsigned ports) {
  constexpr std::array<std::int64_t, 5> kFlitTimes{1000, 1280, 2560, 5120, 16'000};
  const auto draw_rate = [&] { return Picoseconds{kFlitTimes.at(run.draw(0, 4))}; };
  Configuration made = plain(ports, draw_rate());
  made.per_vl = static_cast<Blocks>(run.draw(70, 300));
  made.shared = static_cast<Blocks>(run.chance(0.5) ? run.draw(1, 200) : 0);
  const bool mixes_rates = run.chance(0.4);
  for (Port& port : std::span(made.ports).subspan(1)) {
    port.flit_time = mixes_rates ? draw_rate() : port.flit_time;
    port.control = {static_cast<PortState>(run.chance(0.9) ? 4 : run.draw(2, 3)),
                    static_cast<VlCount>(run.draw(2, 4)), static_cast<Mtu>(run.draw(3, 5))};
    port.policy.enforce_inbound = run.chance(0.3);
    port.policy.enforce_outbound = run.chance(0.3);
    for (int entry = 0; entry < 3; ++entry) {
      port.pkeys.set(static_cast<unsigned>(run.draw(0, 63)), kBenchPkeys.at(run.draw(0, 4)));
    }
    const auto draw_word = [&] {
      std::uint32_t word = 0;
      for (int sl = 0; sl < 8; ++sl) {
        word = word << 4 | static_cast<std::uint32_t>(
                               run.draw(0, run.chance(0.95) ? count_of(port.control.vls) - 1 : 15));
      }
      return word;
    };
    port.sl2vl.assign(ports + 1, {draw_word(), draw_word()});
    port.sl2vl.at(run.draw(0, ports)) = {draw_word(), draw_word()};
  }
  made.linear_table.resize(140);
  for (std::uint8_t& output : made.linear_table) {
    output = static_cast<std::uint8_t>(run.draw(0, run.chance(0.95) ? ports : 255));
  }
  made.linear_top = static_cast<Lid>(run.draw(120, 300));
  for (int entry = 0; entry < 6; ++entry) {
    made.multicast_table.push_back(run.random() & (bit_of(ports + 1) - 1));
  }
  made.multicast_top = run.chance(0.5) ? kNoLid : static_cast<Lid>(raw(kFirstMulticastLid) + 4);
  return made;
}

void Configuration::write_registers(Run& run, const Write& write) const {
  using namespace regs::port;
  using namespace regs::forwarding;
  write(Limits::kPlace.address(), Limits{linear_top, multicast_top}.encode());
  for (std::uint32_t lid = 0; lid < linear_table.size(); lid += 4) {
    regs::WordBytes word{0xFF, 0xFF, 0xFF, 0xFF};
    std::copy_n(&linear_table[lid], std::min<std::size_t>(4, linear_table.size() - lid),
                word.begin());
    write(LinearTable::kPlace.address() + lid, regs::get_word(word));
  }
  for (std::uint32_t entry = 0; entry < multicast_table.size(); ++entry) {
    for (std::uint32_t position = 0; std::size_t{position} * 16 < ports.size(); ++position) {
      write(MulticastTable::kPlace.address() + (entry * 16 + position) * 4,
            multicast_table[entry] >> position * 16 & 0xFFFF);
    }
  }
  for (std::uint32_t number = 1; number < ports.size(); ++number) {
    const Port& port = ports[number];
    for (std::uint32_t half = 0; half < 2; ++half) {
      write(Sl2VlAll::kPlace.address(number) + half * 4, port.sl2vl.front().at(half));
      for (std::uint32_t input = 1; input < ports.size(); ++input) {
        if (port.sl2vl[input] != port.sl2vl.front()) {
          write(Sl2Vl::kPlace.address(number) + (input * 2 + half) * 4, port.sl2vl[input].at(half));
        }
      }
    }
    for (std::uint8_t vl = 0; vl < 8; ++vl) {
      const std::uint32_t entry = (run.chance(0.3) ? Arbitration::kCount / 2 : 0) + vl;
      write(Arbitration::kPlace.address(number) + entry * 4,
            Arbitration{static_cast<std::uint8_t>(run.draw(1, 100)), Vl{vl}}.encode());
    }
    write(HighLimit::kPlace.address(number), static_cast<std::uint32_t>(run.draw(0, 3)));
    for (std::uint32_t index = 0; index < Pkey::kCount; ++index) {
      if (port.pkeys.at(index) != PKey{}) {
        write(Pkey::kPlace.address(number) + index * 4, raw(port.pkeys.at(index)));
      }
    }
    write(Policy::kPlace.address(number), port.policy.encode());
    write(LinkControl::kPlace.address(number), port.control.encode());
  }
}

std::variant<PortMask, Reason> Configuration::outputs_of(const Stimulus& packet) const {
  const Lid dlid = wire::lrh::kDlid.get(packet.bytes);
  const bool is_management = packet.vl() == kManagementVl;
  const Port& input = ports[packet.input];
  if (!is_management && input.policy.enforce_inbound && !input.pkeys.covers(packet.pkey)) {
    return Reason::kInboundPkey;
  }
  if (packet.route != PortNumber{} || dlid == kPermissiveLid) {
    return bit_of(raw(packet.route));
  }
  if (is_multicast(dlid)) {
    const std::size_t entry = raw(dlid) - raw(kFirstMulticastLid);
    const bool is_listed = !is_management && entry < multicast_table.size() &&
                           (multicast_top == kNoLid || dlid <= multicast_top);
    if (const PortMask members = is_listed ? multicast_table[entry] & ~bit_of(packet.input) : 0) {
      return members;
    }
    return Reason::kNoRoute;
  }
  if (dlid > linear_top || raw(dlid) >= linear_table.size() ||
      linear_table[raw(dlid)] >= ports.size()) {
    return Reason::kNoRoute;
  }
  if (linear_table[raw(dlid)] == packet.input && packet.input != 0 && !is_management) {
    return Reason::kLooping;
  }
  return bit_of(linear_table[raw(dlid)]);
}

std::variant<Vl, Reason> Configuration::fate_at(unsigned output, const Stimulus& packet) const {
  if (output == 0 || packet.vl() == kManagementVl) {
    return packet.vl();
  }
  const Port& port = ports[output];
  const unsigned sl = raw(wire::lrh::kSl.get(packet.bytes));
  const auto vl = static_cast<Vl>(port.sl2vl[packet.input].at(sl / 8) >> sl % 8 * 4 & 0xF);
  if (port.control.state != PortState::kActive) {
    return Reason::kInactive;
  }
  if (raw(vl) >= count_of(port.control.vls)) {
    return Reason::kNoVl;
  }
  if (packet.bytes.size() + wire::kVcrcBytes >
      wire::largest_packet_bytes(bytes_of(port.control.mtu))) {
    return Reason::kTooLarge;
  }
  if (port.policy.enforce_outbound && !port.pkeys.find(packet.pkey)) {
    return Reason::kOutboundPkey;
  }
  return vl;
}

Fates Configuration::fates_of(const Stimulus& packet) const {
  const std::variant<PortMask, Reason> outputs = outputs_of(packet);
  if (const auto* reason = std::get_if<Reason>(&outputs)) {
    return {{packet.input, *reason}};
  }
  Fates fates;
  datapath::for_each_in(std::get<PortMask>(outputs),
                        [&](unsigned output) { fates[output] = fate_at(output, packet); });
  return fates;
}

}  // namespace verbena::tb
