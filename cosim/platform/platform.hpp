#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "verbena/cosim/formats/scenario.hpp"
#include "verbena/cosim/platform/cores.hpp"
#include "verbena/cosim/platform/root_complex.hpp"
#include "verbena/cosim/platform/rtl_blocks.hpp"
#include "verbena/rtl_models/link/cabling.hpp"
#include "verbena/rtl_models/nic/nic_chip.hpp"
#include "verbena/rtl_models/nic/tcp/uplink/ethernet_uplink.hpp"

namespace verbena::platform {

using formats::NodeIndex;
using formats::PortRef;

// A scenario's hardware: a chip and its firmware for each node, and the cables. SystemC elaborates
// once, so a process can make only one.
class Platform {
 public:
  // The scenario must outlive it.
  explicit Platform(const formats::Scenario& scenario, RtlOptions rtl = {});
  ~Platform();

  // Before power_on(): a user's module takes the place of a switch or an adapter, and gets that
  // node's link layer. Throws InputError if one of the scenario's flows starts or ends there.
  chip::LinkLayer& replace(NodeIndex node);
  // Before power_on(): a user's agent answers the node's SMPs. It must outlive the run.
  void set_agent(NodeIndex node, ModuleAgent& agent) {
    cores_.set_agent(node, agent);
    has_agents_ = true;
  }
  // Before power_on(): cables port 1 of a module with a link layer of its own to a port that the
  // topology leaves free. Reports and peer() know only the topology's nodes.
  void attach(PortRef port, sim::LinkSocket& module);
  // Before power_on(): a user's PCIe function takes the place of ours in a host's slot. Throws
  // InputError as replace() does.
  void plug_function(NodeIndex node, RootComplex::FunctionTarget& registers,
                     RootComplex::FunctionInitiator& dma);
  // Runs until the firmware has booted and the links have trained, or will not.
  void power_on();

  // The node calls code that must run on the thread of the SystemC kernel. After divide(), its
  // whole partition moves there.
  void keep_on_kernel_thread(NodeIndex node);
  bool has_modules() const { return has_modules_; }
  // Divides the nodes among at most `threads.partitions`, between runs; a second call does nothing.
  // Until then there is one partition, as a bring-up has too few MADs in flight to share.
  void divide(sim::ThreadOptions threads);

  const formats::Scenario& scenario() const { return scenario_; }
  const formats::Topology& topology() const { return scenario_.topology; }
  // The fabric's, and a node's.
  sim::Calendar& calendar() { return context_.calendar; }
  sim::Calendar& calendar(NodeIndex node) { return nodes_[raw(node)].context->calendar; }
  const sim::Calendar& calendar(NodeIndex node) const {
    return nodes_[raw(node)].context->calendar;
  }
  // Of any model, users' modules included; kNever if nothing is due.
  Picoseconds next_activity_time() const;
  const sim::PacketPool& packets() const { return context_.packets; }
  sim::PacketPool& packets() { return context_.packets; }
  RtlBlocks& blocks() { return blocks_; }
  const RtlBlocks& blocks() const { return blocks_; }
  // What has ended the run, if anything has. Firmware's exit with code 0 does not fail it.
  const std::optional<report::Finding>& failure() const {
    return cores_.failure() ? cores_.failure() : blocks_.failure();
  }
  void tap(PortRef port, link::LinkTap& tap);
  // The uplink of the host that has a TAP device, or null.
  offload::EthernetUplink* ethernet() { return ethernet_.get(); }

  // Faults and an operator's changes, between runs of the calendar or from its events. A port that
  // does not exist throws std::out_of_range, and any other bad argument std::invalid_argument.
  std::optional<PortRef> peer(PortRef port) const;
  void unplug(PortRef port);
  void plug(PortRef a, PortRef b);
  void set_noise(PortRef port, const link::Noise& noise);
  link::Noise noise(PortRef ref) const;
  // A power cycle.
  void reset(NodeIndex node);
  // These leave links up. A switch that is changed, or next to the change, sets PortStateChange.
  void set_node_guid(NodeIndex node, Guid guid);
  void set_port_guid(PortRef port, Guid guid);
  void set_address(PortRef port, Lid lid, std::uint8_t lmc);
  // What the performance agent reports, before it saturates.
  std::uint64_t counter(PortRef ref, PortCounter which) const {
    return port(checked(ref)).counters().get(which);
  }
  void set_counter(PortRef port, PortCounter which, std::uint64_t value);

  const chip::Chip& chip(NodeIndex node) const { return *nodes_[raw(node)].chip; }
  chip::Chip& chip(NodeIndex node) { return *nodes_[raw(node)].chip; }
  const link::Port& port(PortRef ref) const { return chip(ref.node).port(ref.port); }
  // Of a node that is no switch.
  chip::NicChip& nic(NodeIndex node);

  RootComplex& root_complex(NodeIndex node) { return *nodes_[raw(node)].root_complex; }
  cpu::Cpu& core(NodeIndex node) { return *nodes_[raw(node)].cpu; }
  const cpu::Cpu& core(NodeIndex node) const { return *nodes_[raw(node)].cpu; }
  // Null if the node's firmware runs natively.
  cpu::RiscvCpu* riscv_core(NodeIndex node) { return dynamic_cast<cpu::RiscvCpu*>(&core(node)); }
  std::filesystem::path image_file(NodeIndex node) const { return cores_.image_file(node); }
  // Before power_on(), and after any set_agent(). Throws InputError.
  void start_coverage(NodeIndex node) { cores_.start_coverage(node, core(node)); }
  std::vector<report::Finding> watchdog_findings() const { return cores_.watchdog_findings(); }
  // That all cores have run.
  std::uint64_t instructions() const;

  // These read as a debugger does, through transport_dbg.
  void peek(NodeIndex node, std::uint32_t address, wire::Bytes data) const;

  template <class Register>
  Register peek(PortRef at, unsigned index = 0) const {
    using Word = typename Register::Word;
    Word word = 0;
    for (std::uint32_t offset = 0; offset < sizeof(Word); offset += 4) {
      regs::WordBytes bytes{};
      peek(at.node,
           Register::kPlace.address(raw(at.port)) + index * std::uint32_t{sizeof(Word)} + offset,
           bytes);
      word |= Word{regs::get_word(bytes)} << offset * 8;
    }
    return Register::decode(word);
  }

 private:
  struct Node {
    std::unique_ptr<sim::Context> context;
    std::unique_ptr<chip::Chip> chip;
    std::unique_ptr<cpu::Cpu> cpu;
    std::unique_ptr<RootComplex> root_complex;
  };

  void place_in_partitions(sim::ThreadOptions threads);
  void refuse_flows_at(NodeIndex node) const;
  void add_node(const formats::Node& node, Picoseconds shortest_cable);
  chip::OffloadStraps offload_straps(NodeIndex node);
  PortRef checked(PortRef port) const;
  void alert_neighbour(PortRef port);

  const formats::Scenario& scenario_;
  sim::Context context_;
  RtlBlocks blocks_;
  Cores cores_;
  link::Cabling cabling_;
  std::unique_ptr<offload::EthernetUplink> ethernet_;
  std::vector<Node> nodes_;
  std::set<NodeIndex> on_kernel_thread_;
  bool is_divided_ = false;
  bool has_agents_ = false;
  bool has_modules_ = false;
  bool has_attached_modules_ = false;
};

}  // namespace verbena::platform
