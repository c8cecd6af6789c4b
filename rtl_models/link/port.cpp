// A port's reset state and its register block.

#include "verbena/rtl_models/link/port.hpp"

#include <algorithm>
#include <utility>

namespace verbena::link {

using namespace regs::port;

namespace {

ReceiveTiming timing_of(const InputStraps& straps, sim::InputId input) {
  const Picoseconds pipeline =
      std::max(straps.cut_through_latency.value_or(Picoseconds{}), straps.phy_latency);
  return {nullptr, static_cast<std::uint32_t>(pipeline.count), input,
          static_cast<std::uint16_t>(straps.phy_latency.count),
          straps.cut_through_latency.has_value()};
}

}  // namespace

// The generated decoder calls these for the registers that are more than stored values.
class Port::RegisterHandlers {
 public:
  explicit RegisterHandlers(Port& port) : port_(port), arbiter_(port.egress_.arbiter()) {}

  void write(PhyCommand command) { port_.phy_.command(command); }
  void written(const PhyControl& /*offer*/) { port_.phy_.start_polling(); }
  void written(LinkControl& control) {
    if (!port_.link_up()) {
      control.state = PortState::kDown;
    }
    if (port_.number_ != kManagementPort) {
      port_.egress_.state_changed();
    }
  }

  Policy read(Policy /*tag*/) const { return port_.policy_; }
  void write(Policy policy) {
    if (std::exchange(port_.policy_, policy).hoq_life != policy.hoq_life) {
      port_.egress_.restart_head_timer();
    }
  }

  Counter read(Counter /*tag*/, unsigned index) const {
    return {port_.counters_.get(static_cast<PortCounter>(index))};
  }
  void write(CounterClear command) {
    static_assert(Counter::kCount == kPortCounters);
    port_.counters_.set(command.index, 0);
  }
  SlCounter read(SlCounter /*tag*/, unsigned index) const { return {lane_count(index)}; }
  VlCounter read(VlCounter /*tag*/, unsigned index) const {
    return {lane_count(SlCounter::kCount + index)};
  }
  void write(LaneClear command) {
    static_assert(SlCounter::kCount + VlCounter::kCount ==
                  wire::performance::kLaneCounters * wire::performance::kLanes);
    port_.lane_counters_.clear(port_, static_cast<LaneCounters::Kind>(command.counter),
                               command.lane);
  }
  XmitWait read(XmitWait /*tag*/) const {
    return {static_cast<std::uint64_t>(port_.egress_.time_stalled().count / sim::kCycle.count)};
  }

  HighLimit read(HighLimit /*tag*/) const { return {arbiter_->read_high_limit()}; }
  void write(HighLimit limit) { arbiter_->write_high_limit(limit.limit); }
  Arbitration read(Arbitration /*tag*/, unsigned index) const {
    return arbiter_->read_entry(index);
  }
  void write(Arbitration entry, unsigned index) {
    arbiter_->write_entry(index, entry);
    if (port_.egress_.queued_blocks() > Blocks{}) {
      port_.egress_.transmit();
    }
  }
  Sl2Vl read(Sl2Vl /*tag*/, unsigned index) const { return {arbiter_->read_sl2vl(index)}; }
  void write(Sl2Vl map, unsigned index) { arbiter_->write_sl2vl(index, map.value); }
  void write(Sl2VlAll map, unsigned half) { arbiter_->write_sl2vl_for_all_inputs(half, map.value); }

  Pkey read(Pkey /*tag*/, unsigned index) const { return {port_.partitions_.at(index)}; }
  void write(Pkey entry, unsigned index) { port_.partitions_.set(index, entry.key); }

 private:
  std::uint32_t lane_count(unsigned index) const {
    using wire::performance::kLanes;
    const auto kind = static_cast<LaneCounters::Kind>(index / kLanes);
    return static_cast<std::uint32_t>(
        std::min<std::uint64_t>(port_.lane_counters_.get(port_, kind, index % kLanes), UINT32_MAX));
  }

  Port& port_;
  const Egress::Arbiter& arbiter_;
};

Port::Port(sim::Context& context, PortOwner& owner, PortNumber number, const PortStraps& straps,
           const InputStraps& input, blocks::BlockFactory& factory)
    : phy_(*this, straps.best_rate, straps.link_overhead),
      context_(context),
      owner_(owner),
      number_(number),
      credit_block_(factory.credit_control(number, input.buffer)),
      ingress_(*this, timing_of(input, context.calendar.add_input())),
      counters_(*this),
      egress_(*this, factory.vl_arbiter(number)) {
  // A port can do all that is narrower or slower, so a link runs at the lower of its two ends.
  std::uint32_t widths = 0;
  for (const LinkWidth width : kLinkWidths) {
    widths |= width <= straps.best_rate.width ? width_bit(width) : 0;
  }
  const std::uint32_t speeds = speed_bit(straps.best_rate.speed) * 2 - 1;
  registers_.capability = {static_cast<std::uint8_t>(widths), static_cast<std::uint16_t>(speeds),
                           straps.vls, Mtu::k4096};
  registers_.port_guid = {straps.guid};
  registers_.boot_address = {straps.boot_lid, straps.boot_lmc};
}

void Port::reset(blocks::BlockFactory& factory) {
  phy_.command({.poll = false});
  RegisterHandlers(*this).write(Policy{});
  egress_.arbiter() = Egress::Arbiter(factory.vl_arbiter(number_));
  partitions_ = {};
  registers_.boot_address = {};
  registers_.phy_control = {};
  registers_.phy_status = {};
  registers_.link_control = {};
  registers_.address = {};
  registers_.pkey_violations = {};
  for (unsigned index = 0; index < kPortCounters; ++index) {
    counters_.set(static_cast<PortCounter>(index), 0);
  }
  lane_counters_.clear_all(*this);
}

bool Port::read_registers(std::uint32_t offset, wire::Bytes data) const {
  // The decoder calls only the const handlers.
  const RegisterHandlers handlers(const_cast<Port&>(*this));
  return decode_read(registers_, handlers, offset, data);
}

bool Port::write_registers(std::uint32_t offset, wire::ConstBytes data) {
  RegisterHandlers handlers(*this);
  return decode_write(registers_, handlers, offset, data);
}

void Port::pkey_violated(const sim::Packet& packet) {
  if (registers_.pkey_violations.count < UINT16_MAX) {
    ++registers_.pkey_violations.count;
  }
  owner_.bad_pkey(*this, packet);
}

}  // namespace verbena::link
