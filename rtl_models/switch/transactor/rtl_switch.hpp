#pragma once

#include <map>
#include <utility>

#include "verbena/rtl_models/switch/switch_chip.hpp"
#include "verbena/rtl_models/switch/transactor/transactor.hpp"

namespace verbena::chip {

// A switch whose data path is RTL. Its PHYs, mailbox and core stay as they are in the model.
//
// Firmware's accesses to the data path's registers go to the RTL. The model's registers get each
// write too, so that reports and debuggers can read them without giving the RTL a cycle.
// NOLINTNEXTLINE(misc-multiple-inheritance): one is an interface
class RtlSwitch final : public SwitchChip, private datapath::Transactor::Owner {
 public:
  RtlSwitch(const sc_core::sc_module_name& name, sim::Context& context, const Straps& straps,
            blocks::BlockFactory& factory, rtl::Core& core);

  void reset() override;

 private:
  void b_transport(tlm::tlm_generic_payload& access, sc_core::sc_time& delay) override;
  tlm::tlm_sync_enum nb_transport_bw(sim::LinkFrame& frame, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override;
  void transmit_mad(const MadDescriptor& descriptor) override;
  void link_changed(link::Port& port) override;

  void packet_stored(link::Port& input, const sim::Packet& packet) override;
  void packet_copied(const sim::Packet& copy) override;
  void packet_sent(link::Port& output, sim::Packet& packet, Picoseconds start,
                   Picoseconds end) override;
  void packet_for_port0(sim::Packet& packet, Picoseconds time) override;
  void packet_discarded(link::Port& port, sim::Packet& packet, datapath::Reason reason) override;
  void packet_lost(sim::Packet& packet) override;

  void deliver_to_port0(sim::Packet* packet) { enqueue(packet); }
  unsigned read_counter(std::uint32_t address, wire::Bytes word);
  void refuse_missing_feature(std::uint32_t address);

  rtl::Core& core_;
  datapath::Transactor transactor_;
  // By address. A port's running totals never go back, but a power cycle clears the RTL's.
  std::map<std::uint32_t, std::uint64_t> totals_before_reset_;
  std::uint32_t counter_high_word_ = 0;  // reading the low word latches it
};

}  // namespace verbena::chip
