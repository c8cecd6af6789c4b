#pragma once

#include <array>
#include <bitset>

#include "scoreboard.hpp"

namespace verbena::tb {

// The other end of one of the switch's links. It sends packets as its credits allow, and checks the
// flits and the flow control that it gets. Port 0's partner has no credits, and gives none.
class LinkPartner {
 public:
  LinkPartner(unsigned port, const Configuration& configuration, datapath::Pins& pins,
              Scoreboard& scoreboard);

  // Each is called once in a cycle.
  void drive(Picoseconds now);
  bool is_ready(Picoseconds now) const;
  // If the switch sends a flit and the partner is ready.
  void take(Picoseconds now);

  bool can_take_a_packet() const { return !next_ && !sending_; }
  // One that ignores credits may be refused. One that is lost spends its credits and never arrives.
  enum class Manner : std::uint8_t { kProper, kIgnoringCredits, kLost };
  void send(Scoreboard::Packet packet, Manner manner = Manner::kProper);
  // Frees what it has received on a VL, and tells the switch.
  void drain(Vl vl);
  void lose_link();

  bool is_quiet() const { return can_take_a_packet() && updates_due_.none(); }
  bool has_all_credits() const;

 private:
  static constexpr std::uint32_t kBufferBlocks = 150;

  struct Lane {
    std::uint32_t blocks_sent = 0;
    std::uint32_t limit = 0;  // the switch's FCCL
    std::uint32_t blocks_received = 0;
    std::uint32_t limit_told = 0;
    std::uint32_t limit_due = 0;
  };

  std::uint32_t credits(Vl vl) const;
  void send_flow_control(Picoseconds now);
  void start_packet(Picoseconds now);
  void send_flit(Picoseconds now);
  void hear_flow_control(const datapath::Flit& flit);
  void start_receiving(const datapath::Flit& flit, Picoseconds now);
  Picoseconds time_for(std::size_t bytes) const;

  unsigned port_;
  const Configuration& configuration_;
  datapath::Pins& pins_;
  Scoreboard& scoreboard_;
  std::array<Lane, kMaxDataVls> lanes_{};
  std::bitset<kMaxDataVls> updates_due_;
  bool is_up_ = true;
  bool has_ignored_credits_ = false;

  Scoreboard::Packet next_;
  Manner manner_ = Manner::kProper;
  Scoreboard::Packet sending_;
  datapath::Tag tag_{};
  std::size_t bytes_sent_ = 0;
  Picoseconds sent_until_;

  Scoreboard::Packet receiving_;
  std::size_t bytes_received_ = 0;
  Picoseconds received_until_;
};

}  // namespace verbena::tb
