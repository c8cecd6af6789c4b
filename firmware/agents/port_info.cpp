// PortInfo, and the vendor's extension of it.

#include <algorithm>

#include "verbena/firmware/agents/speed_fields.hpp"
#include "verbena/firmware/agents/subnet_agent.hpp"
#include "verbena/firmware/regs/port.hpp"

namespace verbena::firmware {
namespace {

using namespace wire::port_info;
using namespace regs::port;

constexpr std::uint32_t kAllWidths = 255;
constexpr std::uint32_t kResponseTimeCode = 16;  // 4.096 us x 2^16, about 270 ms
// Longer than the largest packet takes on the slowest link, as a response may have to wait for one.
constexpr Picoseconds kTimeToRespond = microseconds(20);

std::uint8_t get_byte(wire::Field<> field, wire::ConstBytes data) {
  return static_cast<std::uint8_t>(field.get(data));
}

// What the port should offer after this Set, or nothing if it cannot.
std::optional<PhyControl> wanted_offer(wire::ConstBytes data, bool extended_speeds,
                                       const Capability& capability, PhyControl offer) {
  if (const std::uint8_t widths = get_byte(kLinkWidthEnabled, data); widths != 0) {
    offer.widths = widths == kAllWidths ? capability.widths : widths;
  }
  std::uint32_t speeds = offer.speeds;
  const bool possible =
      (offer.widths & ~capability.widths) == 0 &&
      kBaseSpeeds.apply(kLinkSpeedEnabled.get(data), capability.speeds, speeds) &&
      (!extended_speeds ||
       (kExtendedSpeeds.apply(kLinkSpeedExtEnabled.get(data), capability.speeds, speeds) &&
        kExtendedSpeeds2.apply(kLinkSpeedExt2Enabled.get(data), capability.speeds, speeds)));
  offer.speeds = static_cast<std::uint16_t>(speeds);
  return possible ? std::optional(offer) : std::nullopt;
}

void get_link(wire::Bytes data, const Capability& capability, const PhyControl& offer,
              const PhyStatus& status) {
  kLinkWidthSupported.set(data, capability.widths);
  kLinkWidthEnabled.set(data, offer.widths);
  kLinkWidthActive.set(data, width_bit(status.width));

  // A faster link shows as QDR to those who know no better.
  kLinkSpeedSupported.set(data, kBaseSpeeds.of(capability.speeds));
  kLinkSpeedEnabled.set(data, kBaseSpeeds.of(offer.speeds));
  kLinkSpeedActive.set(data, speed_bit(std::min(status.speed, LaneSpeed::kQdr)));
  kLinkSpeedExtSupported.set(data, kExtendedSpeeds.of(capability.speeds));
  kLinkSpeedExtEnabled.set(data, kExtendedSpeeds.of(offer.speeds));
  kLinkSpeedExtActive.set(data,
                          kExtendedSpeeds.of(speed_bit(std::min(status.speed, LaneSpeed::kNdr))));
  kLinkSpeedExt2Supported.set(data, kExtendedSpeeds2.of(capability.speeds));
  kLinkSpeedExt2Enabled.set(data, kExtendedSpeeds2.of(offer.speeds));
  kLinkSpeedExt2Active.set(data, kExtendedSpeeds2.of(speed_bit(status.speed)));

  kPhysicalState.set(data, status.state);
  kVlCap.set(data, capability.vls);
  kMtuCap.set(data, capability.mtu);
}

void get_end_port(wire::Bytes data, const EndPortSettings& settings, const Address& address) {
  kGidPrefix.set(data, settings.gid_prefix);
  kLid.set(data, address.lid);
  kLmc.set(data, address.lmc);
  kSmLid.set(data, settings.sm_lid);
  kSmSl.set(data, settings.sm_sl);
  kSubnetTimeout.set(data, settings.subnet_timeout);
  kGuidCap.set(data, wire::guid_info::kBlockEntries);
  kResponseTime.set(data, kResponseTimeCode);
}

void set_end_port(wire::ConstBytes data, EndPortSettings& settings) {
  settings.m_key.set(data);
  settings.gid_prefix = kGidPrefix.get(data);
  settings.sm_lid = kSmLid.get(data);
  settings.sm_sl = kSmSl.get(data);
  settings.subnet_timeout = get_byte(kSubnetTimeout, data);
}

void get_capabilities(wire::Bytes data, const Capability& capability, bool is_switch, bool is_sm) {
  const auto can = [&](LaneSpeed speed) { return (capability.speeds & speed_bit(speed)) != 0; };
  kCapabilityMask.set(
      data, kHasTraps | kHasCapabilityMaskNotice | kHasSlMapping | kHasSystemImageGuid |
                kHasCapabilityMask2 | (can(LaneSpeed::kFdr) ? kHasExtendedSpeeds : 0) |
                (is_switch ? kHasMulticastFdbTop : kHasClientReregistration) | (is_sm ? kIsSm : 0));
  kCapabilityMask2.set(data, kHasWidth2x | (can(LaneSpeed::kHdr) ? kHasHdr : 0) |
                                 (can(LaneSpeed::kNdr) ? kHasNdr : 0) |
                                 (can(LaneSpeed::kXdr) ? kHasExtendedSpeeds2 | kHasXdr : 0));
}

}  // namespace

std::optional<PortNumber> SubnetAgent::port_named(const SmpRequest& request) const {
  PortNumber port = modifier::kPort.get(request.mad);
  if (port == kManagementPort) {
    port = ports_.end_port_of(request.arrival_port);
  }
  return ports_.exists(raw(port)) ? std::optional(port) : std::nullopt;
}

wire::MadStatus SubnetAgent::port_info(const SmpRequest& request) {
  const auto port = port_named(request);
  if (!port) {
    return wire::MadStatus::kInvalidValue;
  }
  const bool valid = !request.is_set() || set_port_info(*port, request.data(),
                                                        modifier::kExtendedSpeeds.get(request.mad));
  get_port_info(*port, request.answer());
  kLocalPort.set(request.data(), request.arrival_port);
  return valid ? wire::MadStatus::kOk : wire::MadStatus::kInvalidValue;
}

wire::MadStatus SubnetAgent::vendor_port_info(const SmpRequest& request) {
  namespace vendor = wire::vendor_port_info;
  const auto port = port_named(request);
  if (!port) {
    return wire::MadStatus::kInvalidValue;
  }
  const std::uint32_t supported = hal_.read<Capability>(*port).speeds;
  auto offer = hal_.read<PhyControl>(*port);
  bool valid = true;
  if (request.is_set() && vendor::kChangeSpeed.get(request.data())) {
    const std::uint32_t wanted = vendor::kLinkSpeedEnabled.get(request.data());
    std::uint32_t speeds = offer.speeds & ~kVendorSpeeds.mask();
    valid = kVendorSpeeds.apply(wanted, supported, speeds);
    if (valid) {
      offer.speeds = static_cast<std::uint16_t>(speeds);
      hal_.write(offer, *port);
    }
  }
  const wire::Bytes data = request.answer();
  const auto status = hal_.read<PhyStatus>(*port);
  vendor::kLinkSpeedSupported.set(data, kVendorSpeeds.of(supported));
  vendor::kLinkSpeedEnabled.set(data, kVendorSpeeds.of(offer.speeds));
  if (status.state == PhysicalState::kLinkUp) {
    vendor::kLinkSpeedActive.set(data, kVendorSpeeds.of(speed_bit(status.speed)));
  }
  return valid ? wire::MadStatus::kOk : wire::MadStatus::kInvalidValue;
}

// Checks everything first, so that a bad Set changes nothing.
bool SubnetAgent::set_port_info(PortNumber port, wire::ConstBytes data, bool extended_speeds) {
  const auto capability = hal_.read<Capability>(port);
  const auto control = hal_.read<LinkControl>(port);
  const auto offer = wanted_offer(data, extended_speeds, capability, hal_.read<PhyControl>(port));
  const bool has_link_state = port != kManagementPort || ports_.chip().enhanced_port0;
  const PortState state = has_link_state ? kState.get(data) : PortState::kNoChange;
  const PhysicalState physical_state = kPhysicalState.get(data);
  const PhysicalState down_default = kLinkDownDefaultState.get(data);
  const VlCount vls = kOperationalVls.get(data);
  const Mtu mtu = kNeighborMtu.get(data);
  const bool end_port = ports_.is_end_port(port);
  if (!offer || !ports_.can_enter(port, state) || physical_state > PhysicalState::kDisabled ||
      down_default > PhysicalState::kPolling || vls > capability.vls || mtu > capability.mtu ||
      (end_port && std::max(kLid.get(data), kSmLid.get(data)) > kLastUnicastLid)) {
    return false;
  }

  if (end_port) {
    set_end_port(data, ports_.end_settings(port));
    hal_.write(Address{kLid.get(data), get_byte(kLmc, data)}, port);
    if (kPKeyViolations.get(data) == 0) {
      hal_.write(PkeyViolations{}, port);
    }
  } else {
    hal_.write(Policy{kEnforceInbound.get(data), kEnforceOutbound.get(data),
                      get_byte(kHoqLife, data), get_byte(kVlStallCount, data)},
               port);
  }
  PortSettings& settings = ports_.settings(port);
  if (down_default != PhysicalState::kNoChange) {
    settings.link_down_default = down_default;
  }
  settings.vl_stall_count = get_byte(kVlStallCount, data);
  settings.hoq_life = get_byte(kHoqLife, data);
  settings.local_phy_errors = get_byte(kLocalPhyErrors, data);
  settings.overrun_errors = get_byte(kOverrunErrors, data);
  hal_.write(*offer, port);
  hal_.write(HighLimit{get_byte(kVlHighLimit, data)}, port);
  ports_.set_link_limits(port, vls == VlCount::kNoChange ? control.vls : vls,
                         mtu == Mtu{} ? control.mtu : mtu);

  if (state == PortState::kDown || physical_state != PhysicalState::kNoChange) {
    change_link();
    pending_ = {port, state, physical_state, hal_.now() + kTimeToRespond};
  } else {
    ports_.enter(port, state);
  }
  ports_.note_change(port, kClientReregister.get(data));
  return true;
}

void SubnetAgent::get_port_info(PortNumber port, wire::Bytes data) {
  const auto capability = hal_.read<Capability>(port);
  get_link(data, capability, hal_.read<PhyControl>(port), hal_.read<PhyStatus>(port));
  if (ports_.is_end_port(port)) {
    get_end_port(data, ports_.end_settings(port), hal_.read<Address>(port));
    get_capabilities(data, capability, ports_.is_switch(), ports_.end_settings(port).is_sm);
    ports_.end_settings(port).m_key.get(data, hal_.now());
    kPKeyViolations.set(data, hal_.read<PkeyViolations>(port).count);
  } else {
    const auto policy = hal_.read<Policy>(port);
    kEnforceInbound.set(data, policy.enforce_inbound);
    kEnforceOutbound.set(data, policy.enforce_outbound);
  }

  const auto control = hal_.read<LinkControl>(port);
  kState.set(data, control.state);
  kOperationalVls.set(data, control.vls);
  kNeighborMtu.set(data, control.mtu);
  kVlHighLimit.set(data, hal_.read<HighLimit>(port).limit);
  kVlArbitrationHighCap.set(data, kArbitrationEntries);
  kVlArbitrationLowCap.set(data, kArbitrationEntries);

  const PortSettings& settings = ports_.settings(port);
  kLinkDownDefaultState.set(data, settings.link_down_default);
  kVlStallCount.set(data, settings.vl_stall_count);
  kHoqLife.set(data, settings.hoq_life);
  kLocalPhyErrors.set(data, settings.local_phy_errors);
  kOverrunErrors.set(data, settings.overrun_errors);
}

}  // namespace verbena::firmware
