#include "scoreboard.hpp"

#include <utility>

namespace verbena::tb {

using datapath::Reason;
using datapath::Tag;

Tag Scoreboard::expect(Packet packet, Fates fates, std::optional<Reason> excuse) {
  entries_[Tag{++tags_}] = {std::move(packet), std::move(fates), excuse};
  return Tag{tags_};
}

Scoreboard::Entry& Scoreboard::entry_of(Tag tag) {
  const auto found = entries_.find(tag);
  Run::expect(found != entries_.end(), "each tag is that of a packet in the switch");
  return found->second;
}

template <class Words, class Packets, class Multicast>
void Scoreboard::count(unsigned port, const Stimulus& packet) {
  if (port != 0) {
    totals_[Words::kPlace.address(port)] += packet.bytes.size() / 4;
    totals_[Packets::kPlace.address(port)] += 1;
    totals_[Multicast::kPlace.address(port)] +=
        is_multicast(wire::lrh::kDlid.get(packet.bytes)) ? 1 : 0;
  }
}

void Scoreboard::refused(unsigned input, Tag tag, Reason reason) {
  const Entry& entry = entry_of(tag);
  Run::expect(entry.packet->input == input && !entry.is_routed, "a packet's own input refuses it");
  Run::expect(entry.excuse == reason, "no packet that was sent with credit is refused");
  totals_[regs::port::BufferOverruns::kPlace.address(input)] += reason == Reason::kOverrun ? 1 : 0;
  entries_.erase(tag);
}

void Scoreboard::routed(unsigned input, Tag tag, datapath::PortMask outputs) {
  Entry& entry = entry_of(tag);
  Run::expect(entry.packet->input == input && !std::exchange(entry.is_routed, true),
              "a packet is routed once, at its own input");
  Run::expect(entry.excuse != Reason::kNotArmed, "a port that is not armed takes no data");
  datapath::PortMask expected = 0;
  for (const auto& [output, fate] : entry.fates) {
    expected |= datapath::bit_of(output);
  }
  Run::expect(outputs == expected, "a packet goes where the tables say");
  count<regs::port::RcvWords, regs::port::RcvPackets, regs::port::RcvMulticast>(input,
                                                                                *entry.packet);
}

std::variant<Vl, Reason> Scoreboard::take_fate(unsigned output, Tag tag) {
  Entry& entry = entry_of(tag);
  const auto fate = entry.fates.extract(output);
  Run::expect(entry.is_routed && !fate.empty(), "each of a packet's outputs has it once");
  if (entry.fates.empty()) {
    entries_.erase(tag);
  }
  return fate.mapped();
}

void Scoreboard::discarded(unsigned output, Tag tag, Reason reason) {
  if (take_fate(output, tag) != std::variant<Vl, Reason>(reason)) {
    Run::expect(excuses_.contains(output) && excuses_[output] == reason,
                "a packet is discarded only for the reason that the registers give");
  }
  totals_[regs::port::XmitDiscards::kPlace.address(output)] +=
      reason >= Reason::kInactive && reason <= Reason::kTooOld ? 1 : 0;
}

Scoreboard::Packet Scoreboard::sent(unsigned output, Tag tag, Vl vl, bool is_link_up) {
  Packet packet = entry_of(tag).packet;
  Run::expect(take_fate(output, tag) == std::variant<Vl, Reason>(vl),
              "a packet leaves on the VL of its SL, and only if it passes the output's checks");
  Run::expect(std::exchange(last_sent_[{packet->input, output, vl}], tag) < tag,
              "packets keep their order from one input to one VL");
  if (is_link_up) {
    count<regs::port::XmitWords, regs::port::XmitPackets, regs::port::XmitMulticast>(output,
                                                                                     *packet);
  }
  return packet;
}

}  // namespace verbena::tb
