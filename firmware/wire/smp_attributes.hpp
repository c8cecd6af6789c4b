#pragma once

#include <cstdint>

#include "verbena/firmware/wire/field.hpp"
#include "verbena/firmware/wire/link.hpp"
#include "verbena/firmware/wire/mad.hpp"

// The subnet management attributes. Fields are placed within an SMP's 64 bytes of data, and
// `modifier` gives the layout of the attribute modifier.
namespace verbena::wire {

// What a trap carries.
namespace notice {
inline constexpr AttributeId kId{0x02};
enum class Trap : std::uint16_t {
  kLinkStateChanged = 128,
  kLocalChanges = 144,  // such as the capability mask
  kBadMKey = 256,
  kBadPKey = 257,
  kBadPKeyAtSwitchPort = 259
};
inline constexpr Field<bool> kIsGeneric{0, 1};
inline constexpr Field<> kType{1, 7};
inline constexpr Field<NodeType> kProducer{8, 24};
inline constexpr Field<> kVendor{8, 24};  // in its place, if the trap is not generic
inline constexpr Field<Trap> kTrap{32, 16};
inline constexpr Field<Lid> kIssuer{48, 16};
inline constexpr unsigned kDetailsOffset = 10;

// Values of kType.
inline constexpr std::uint32_t kUrgent = 1;
inline constexpr std::uint32_t kSecurity = 2;
inline constexpr std::uint32_t kInformational = 4;

// The details of each trap.
namespace link_state_changed {
inline constexpr Field<Lid> kSwitch{80, 16};
}

namespace local_changes {
inline constexpr Field<Lid> kLid{96, 16};
inline constexpr Field<bool> kHasOtherChanges{127, 1};
inline constexpr Field<> kCapabilityMask{128, 32};
inline constexpr Field<bool> kDescriptionChanged{175, 1};
inline constexpr Field<> kCapabilityMask2{176, 16};
}  // namespace local_changes

namespace bad_m_key {
inline constexpr unsigned kMaxHops = 30;
inline constexpr Field<Lid> kSource{96, 16};
inline constexpr Field<Lid> kDrSlid{112, 16};
inline constexpr Field<Method> kMethod{128, 8};
inline constexpr Field<AttributeId> kAttribute{144, 16};
inline constexpr Field<> kModifier{160, 32};
inline constexpr Field<std::uint64_t> kMKey{192, 64};
inline constexpr Field<bool> kDirected{264, 1};
inline constexpr Field<bool> kPathTruncated{265, 1};
inline constexpr Field<> kHopCount{266, 6};
inline constexpr Field<PortNumber> kReturnPath{272, 8};
}  // namespace bad_m_key

namespace bad_pkey {
inline constexpr Field<Lid> kSource{96, 16};
inline constexpr Field<Lid> kDestination{112, 16};
inline constexpr Field<PKey> kKey{144, 16};
inline constexpr Field<Sl> kSl{160, 4};
inline constexpr Field<Qpn> kSourceQp{168, 24};
inline constexpr Field<Qpn> kDestinationQp{200, 24};
}  // namespace bad_pkey

namespace bad_pkey_at_switch {
inline constexpr std::uint32_t kAllButGids = 0xFC00;
inline constexpr Field<> kDataValid{80, 16};
inline constexpr Field<Lid> kSource{96, 16};
inline constexpr Field<Lid> kDestination{112, 16};
inline constexpr Field<PKey> kKey{128, 16};
inline constexpr Field<Sl> kSl{144, 4};
inline constexpr Field<Qpn> kSourceQp{152, 24};
inline constexpr Field<Qpn> kDestinationQp{184, 24};
inline constexpr Field<Lid> kSwitch{464, 16};
inline constexpr Field<PortNumber> kPort{480, 8};
}  // namespace bad_pkey_at_switch
}  // namespace notice

namespace node_description {
inline constexpr AttributeId kId{0x10};
}

namespace node_info {
inline constexpr AttributeId kId{0x11};
inline constexpr Field<> kBaseVersion{0, 8};
inline constexpr Field<> kClassVersion{8, 8};
inline constexpr Field<NodeType> kNodeType{16, 8};
inline constexpr Field<> kPortCount{24, 8};
inline constexpr Field<Guid> kSystemGuid{32, 64};
inline constexpr Field<Guid> kNodeGuid{96, 64};
inline constexpr Field<Guid> kPortGuid{160, 64};
inline constexpr Field<> kPartitionCap{224, 16};
inline constexpr Field<> kDeviceId{240, 16};
inline constexpr Field<> kRevision{256, 32};
inline constexpr Field<PortNumber> kLocalPort{288, 8};
inline constexpr Field<> kVendorId{296, 24};
}  // namespace node_info

namespace switch_info {
inline constexpr AttributeId kId{0x12};
inline constexpr Field<> kLinearFdbCap{0, 16};
inline constexpr Field<> kMulticastFdbCap{32, 16};
inline constexpr Field<Lid> kLinearFdbTop{48, 16};
inline constexpr Field<> kLifeTime{88, 5};
inline constexpr Field<bool> kPortStateChange{93, 1};
inline constexpr Field<> kOptimizedSl2Vl{94, 2};
inline constexpr Field<> kPartitionEnforcementCap{112, 16};
inline constexpr Field<bool> kInboundEnforcementCap{128, 1};
inline constexpr Field<bool> kOutboundEnforcementCap{129, 1};
inline constexpr Field<bool> kEnhancedPort0{132, 1};
inline constexpr Field<Lid> kMulticastFdbTop{144, 16};
}  // namespace switch_info

namespace guid_info {
inline constexpr AttributeId kId{0x14};
inline constexpr unsigned kBlockEntries = 8;
inline constexpr Field<Guid> kGuids{0, 64};
}  // namespace guid_info

namespace port_info {
inline constexpr AttributeId kId{0x15};
namespace modifier {
inline constexpr Field<bool> kExtendedSpeeds{160, 1};  // the manager knows LinkSpeedExt
inline constexpr Field<PortNumber> kPort{184, 8};
}  // namespace modifier
inline constexpr Field<std::uint64_t> kMKey{0, 64};
inline constexpr Field<std::uint64_t> kGidPrefix{64, 64};
inline constexpr Field<Lid> kLid{128, 16};
inline constexpr Field<Lid> kSmLid{144, 16};
inline constexpr Field<> kCapabilityMask{160, 32};
inline constexpr Field<> kMKeyLeasePeriod{208, 16};
inline constexpr Field<PortNumber> kLocalPort{224, 8};
inline constexpr Field<> kLinkWidthEnabled{232, 8};
inline constexpr Field<> kLinkWidthSupported{240, 8};
inline constexpr Field<> kLinkWidthActive{248, 8};
inline constexpr Field<> kLinkSpeedSupported{256, 4};
inline constexpr Field<PortState> kState{260, 4};
inline constexpr Field<PhysicalState> kPhysicalState{264, 4};
inline constexpr Field<PhysicalState> kLinkDownDefaultState{268, 4};
inline constexpr Field<> kMKeyProtectBits{272, 2};
inline constexpr Field<> kLmc{277, 3};
inline constexpr Field<> kLinkSpeedActive{280, 4};
inline constexpr Field<> kLinkSpeedEnabled{284, 4};
inline constexpr Field<Mtu> kNeighborMtu{288, 4};
inline constexpr Field<Sl> kSmSl{292, 4};
inline constexpr Field<VlCount> kVlCap{296, 4};
inline constexpr Field<> kVlHighLimit{304, 8};
inline constexpr Field<> kVlArbitrationHighCap{312, 8};
inline constexpr Field<> kVlArbitrationLowCap{320, 8};
inline constexpr Field<Mtu> kMtuCap{332, 4};
inline constexpr Field<> kVlStallCount{336, 3};
inline constexpr Field<> kHoqLife{339, 5};
inline constexpr Field<VlCount> kOperationalVls{344, 4};
inline constexpr Field<bool> kEnforceInbound{348, 1};
inline constexpr Field<bool> kEnforceOutbound{349, 1};
inline constexpr Field<> kMKeyViolations{352, 16};
inline constexpr Field<> kPKeyViolations{368, 16};
inline constexpr Field<> kQKeyViolations{384, 16};
inline constexpr Field<> kGuidCap{400, 8};
inline constexpr Field<bool> kClientReregister{408, 1};
inline constexpr Field<> kSubnetTimeout{411, 5};
inline constexpr Field<> kResponseTime{419, 5};
inline constexpr Field<> kLocalPhyErrors{424, 4};
inline constexpr Field<> kOverrunErrors{428, 4};
inline constexpr Field<> kLinkSpeedExt2Active{449, 2};
inline constexpr Field<> kLinkSpeedExt2Supported{451, 2};
inline constexpr Field<> kLinkSpeedExt2Enabled{453, 3};
inline constexpr Field<> kCapabilityMask2{480, 16};
inline constexpr Field<> kLinkSpeedExtActive{496, 4};
inline constexpr Field<> kLinkSpeedExtSupported{500, 4};
inline constexpr Field<> kLinkSpeedExtEnabled{507, 5};

// Bits of CapabilityMask.
inline constexpr std::uint32_t kIsSm = 1U << 1;
inline constexpr std::uint32_t kHasTraps = 1U << 3;
inline constexpr std::uint32_t kHasSlMapping = 1U << 6;
inline constexpr std::uint32_t kHasSystemImageGuid = 1U << 11;
inline constexpr std::uint32_t kHasExtendedSpeeds = 1U << 14;
inline constexpr std::uint32_t kHasCapabilityMask2 = 1U << 15;
inline constexpr std::uint32_t kHasCapabilityMaskNotice = 1U << 22;
inline constexpr std::uint32_t kHasClientReregistration = 1U << 25;
inline constexpr std::uint32_t kHasMulticastFdbTop = 1U << 30;

// Bits of CapabilityMask2.
inline constexpr std::uint32_t kHasWidth2x = 1U << 4;
inline constexpr std::uint32_t kHasHdr = 1U << 5;
inline constexpr std::uint32_t kHasNdr = 1U << 10;
inline constexpr std::uint32_t kHasExtendedSpeeds2 = 1U << 11;
inline constexpr std::uint32_t kHasXdr = 1U << 12;
}  // namespace port_info

namespace pkey_table {
inline constexpr AttributeId kId{0x16};
namespace modifier {
inline constexpr Field<> kPort{160, 16};  // switches only
inline constexpr Field<> kBlock{176, 16};
}  // namespace modifier
inline constexpr unsigned kBlockEntries = 32;
inline constexpr Field<PKey> kKeys{0, 16};
}  // namespace pkey_table

namespace sl2vl_table {
inline constexpr AttributeId kId{0x17};
namespace modifier {  // switches only
inline constexpr Field<bool> kAllInputs{174, 1};
inline constexpr Field<bool> kAllOutputs{175, 1};
inline constexpr Field<PortNumber> kInput{176, 8};
inline constexpr Field<PortNumber> kOutput{184, 8};
}  // namespace modifier
inline constexpr Field<Vl> kVls{0, 4};  // by SL
}  // namespace sl2vl_table

namespace vl_arbitration {
inline constexpr AttributeId kId{0x18};
enum class Block : std::uint16_t { kLow = 1, kLowUpper, kHigh, kHighUpper };
namespace modifier {
inline constexpr Field<Block> kBlock{160, 16};
inline constexpr Field<PortNumber> kPort{184, 8};  // switches only
}  // namespace modifier
inline constexpr unsigned kBlockEntries = 32;
constexpr Field<Vl> vl(unsigned entry) {
  return {entry * 16 + 4, 4};
}
constexpr Field<std::uint8_t> weight(unsigned entry) {
  return {entry * 16 + 8, 8};
}
}  // namespace vl_arbitration

namespace linear_table {
inline constexpr AttributeId kId{0x19};  // the modifier is the block
inline constexpr unsigned kBlockEntries = 64;
inline constexpr Field<PortNumber> kPorts{0, 8};
}  // namespace linear_table

namespace multicast_table {
inline constexpr AttributeId kId{0x1B};
namespace modifier {
inline constexpr Field<> kPosition{160, 4};
inline constexpr Field<> kBlock{183, 9};
}  // namespace modifier
inline constexpr unsigned kBlockEntries = 32;
inline constexpr unsigned kPortsPerPosition = 16;
inline constexpr Field<std::uint16_t> kMasks{0, 16};

// Port 0 has a bit too.
constexpr unsigned positions_for(unsigned port_count) {
  return port_count / kPortsPerPosition + 1;
}
}  // namespace multicast_table

// Answered by a subnet manager, not by firmware.
namespace sm_info {
inline constexpr AttributeId kId{0x20};
enum class State : std::uint8_t { kNotActive, kDiscovering, kStandby, kMaster };
inline constexpr Field<Guid> kGuid{0, 64};
inline constexpr Field<std::uint64_t> kSmKey{64, 64};
inline constexpr Field<> kActivityCount{128, 32};
inline constexpr Field<> kPriority{160, 4};
inline constexpr Field<State> kState{164, 4};
}  // namespace sm_info

// Mellanox's MlnxExtPortInfo, the only place where tools learn of FDR10. The modifier is the port.
namespace vendor_port_info {
inline constexpr AttributeId kId{0xFF90};
inline constexpr std::uint32_t kFdr10 = 1;
inline constexpr Field<bool> kChangeSpeed{31, 1};  // a Set without it leaves LinkSpeedEnabled
inline constexpr Field<> kLinkSpeedSupported{56, 8};
inline constexpr Field<> kLinkSpeedEnabled{88, 8};
inline constexpr Field<> kLinkSpeedActive{120, 8};
}  // namespace vendor_port_info

}  // namespace verbena::wire
