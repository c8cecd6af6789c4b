#pragma once

#include <cstdint>

#include "verbena/firmware/wire/sa.hpp"
#include "verbena/firmware/wire/smp_attributes.hpp"

// The records of subnet administration that only the administrator itself handles.
namespace verbena::wire::sa {

inline constexpr Method kGetMulti{0x14};
inline constexpr Method kReportResponse{0x86};

// The records of a port's or a switch's tables: 8 bytes that name a block, and then that block.
inline constexpr unsigned kBlockOffset = 8;

namespace sl2vl_record {
inline constexpr AttributeId kId{0x13};
inline constexpr Field<PortNumber> kInput{16, 8};
inline constexpr Field<PortNumber> kOutput{24, 8};
}  // namespace sl2vl_record

namespace multicast_table_record {
inline constexpr AttributeId kId{0x17};
inline constexpr Field<> kPosition{16, 4};
inline constexpr Field<> kBlock{23, 9};
}  // namespace multicast_table_record

namespace guid_record {
inline constexpr AttributeId kId{0x30};
inline constexpr Field<> kBlock{16, 8};
}  // namespace guid_record

namespace pkey_record {
inline constexpr AttributeId kId{0x33};
inline constexpr Field<> kBlock{16, 16};
inline constexpr Field<PortNumber> kPort{32, 8};
}  // namespace pkey_record

namespace arbitration_record {
inline constexpr AttributeId kId{0x36};
inline constexpr Field<PortNumber> kPort{16, 8};
inline constexpr Field<vl_arbitration::Block> kBlock{24, 8};
}  // namespace arbitration_record

namespace service_record {
inline constexpr AttributeId kId{0x31};
inline constexpr unsigned kBytes = 176;
inline constexpr Field<std::uint64_t> kServiceId{0, 64};
inline constexpr GidField kGid{64};
inline constexpr Field<PKey> kPKey{192, 16};
inline constexpr Field<> kLease{224, 32};  // in seconds
inline constexpr std::uint32_t kForEver = UINT32_MAX;
inline constexpr unsigned kKeyOffset = 32;
inline constexpr unsigned kKeyBytes = 16;
namespace component {
inline constexpr ComponentMask kServiceId = 1U << 0;
inline constexpr ComponentMask kGid = 1U << 1;
inline constexpr ComponentMask kPKey = 1U << 2;
inline constexpr ComponentMask kLease = 1U << 4;
}  // namespace component
}  // namespace service_record

namespace multipath_record {
inline constexpr AttributeId kId{0x3A};
// From RawTraffic to PacketLifeTime, the fields and their components are in PathRecord's order.
inline constexpr unsigned kPathFieldBytes = 13;
inline constexpr unsigned kPathComponents = 16;
inline constexpr Field<std::uint64_t> kServiceIdHigh{104, 8};
inline constexpr Field<> kSourceCount{120, 8};
inline constexpr Field<> kDestinationCount{128, 8};
inline constexpr Field<std::uint64_t> kServiceIdLow{136, 56};
inline constexpr unsigned kMaxGids = 11;  // in one MAD
// The sources, and then the destinations.
constexpr GidField gid(unsigned index) {
  return {192 + index * 128};
}
namespace component {
inline constexpr ComponentMask kServiceId = 1U << 16 | 1U << 21;
inline constexpr ComponentMask kCounts = 1U << 19 | 1U << 20;
}  // namespace component
}  // namespace multipath_record

// In each field that selects notices, all ones select any.
namespace inform_info {
inline constexpr AttributeId kId{0x03};
inline constexpr unsigned kBytes = 40;  // with padding
inline constexpr GidField kGid{0};      // of the issuer; if 0, the range of LIDs counts
inline constexpr Field<Lid> kFirstLid{128, 16};
inline constexpr Field<Lid> kLastLid{144, 16};
inline constexpr Field<> kIsGeneric{176, 8};
inline constexpr Field<> kSubscribe{184, 8};
inline constexpr Field<> kType{192, 16};
inline constexpr Field<> kTrap{208, 16};  // or the device, if not generic
inline constexpr Field<Qpn> kQp{224, 24};
inline constexpr Field<> kResponseTime{251, 5};
inline constexpr Field<> kProducer{264, 24};  // or the vendor
}  // namespace inform_info

namespace inform_info_record {
inline constexpr AttributeId kId{0xF3};
inline constexpr unsigned kBytes = 64;
inline constexpr GidField kSubscriber{0};
inline constexpr Field<> kEnum{128, 16};
inline constexpr unsigned kInfoOffset = 24;
}  // namespace inform_info_record

// What a Report adds to an SMP's Notice, and the notices that the administrator issues itself.
namespace report {
inline constexpr unsigned kBytes = 80;
inline constexpr GidField kIssuerGid{512};
inline constexpr notice::Trap kGidInService{64};
inline constexpr notice::Trap kGidOutOfService{65};
inline constexpr notice::Trap kGroupCreated{66};
inline constexpr notice::Trap kGroupDeleted{67};
inline constexpr GidField kSubject{128};
inline constexpr std::uint32_t kSubnetManagementType = 3;
inline constexpr std::uint32_t kClassManager = 4;  // as the producer
}  // namespace report

}  // namespace verbena::wire::sa
