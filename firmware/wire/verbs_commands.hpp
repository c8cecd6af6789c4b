#pragma once

#include "verbena/firmware/wire/mad.hpp"
#include "verbena/firmware/wire/verbs.hpp"

// The commands of the NIC's command queue, beside those of host_commands.hpp. A command is a Set
// with one of these structures at the start of the SMP's data. Firmware obeys them in order, and
// answers each with a status and the structure. regs/host/entries.toml gives their layout and
// meaning.
namespace verbena {

// The driver chooses all numbers. A QP's is its QPN, and a region's is its key.
enum class ContextNumber : std::uint32_t {};
enum class ContextKind : std::uint8_t { kQp, kSrq, kCq, kRegion, kAddress, kLightRange, kWindow };
enum class AddressSpace : std::uint32_t {};
enum class ProtectionDomain : std::uint32_t {};

inline constexpr ContextNumber kNoContext{0};
// DMA without a PASID: the driver's own memory.
inline constexpr AddressSpace kDriverSpace{0};
// A QP in this space belongs to a simulated workload, which hands it its work without rings.
inline constexpr AddressSpace kWorkloadSpace{UINT32_MAX};
// The QP numbers of light contexts are an aligned range of this size. Programs' lie below it.
inline constexpr std::uint32_t kLightQpCount = 1U << 22;
inline constexpr ContextNumber kFirstLightQp{2 * kLightQpCount};
inline constexpr unsigned kMaxReadsOutstanding = 16;

// A queue in a program's memory, laid out as the rxe provider has it. One slot stays empty.
struct RingPlace {
  constexpr std::uint32_t capacity() const { return (1U << log2_slots) - 1; }
  constexpr std::uint32_t slot_bytes() const { return 1U << log2_slot_bytes; }

  std::uint64_t address = 0;
  std::uint8_t log2_slots = 0;
  std::uint8_t log2_slot_bytes = 0;
};

// What a ModifyQp sets, with Linux's values.
namespace qp_attribute {
inline constexpr std::uint32_t kState = 1U << 0;
inline constexpr std::uint32_t kCurrentState = 1U << 1;
inline constexpr std::uint32_t kNotifyWhenDrained = 1U << 2;
inline constexpr std::uint32_t kAccess = 1U << 3;
inline constexpr std::uint32_t kPKeyIndex = 1U << 4;
inline constexpr std::uint32_t kPort = 1U << 5;
inline constexpr std::uint32_t kQKey = 1U << 6;
inline constexpr std::uint32_t kPath = 1U << 7;
inline constexpr std::uint32_t kMtu = 1U << 8;
inline constexpr std::uint32_t kTimeout = 1U << 9;
inline constexpr std::uint32_t kRetries = 1U << 10;
inline constexpr std::uint32_t kRnrRetries = 1U << 11;
inline constexpr std::uint32_t kReceivePsn = 1U << 12;
inline constexpr std::uint32_t kMaxReadsOut = 1U << 13;
inline constexpr std::uint32_t kMinRnrTimer = 1U << 15;
inline constexpr std::uint32_t kSendPsn = 1U << 16;
inline constexpr std::uint32_t kMaxReadsIn = 1U << 17;
inline constexpr std::uint32_t kPeer = 1U << 20;
}  // namespace qp_attribute

namespace command {

struct CreateQp {
  static constexpr wire::AttributeId kId{0xFF10};
  ContextNumber number{};
  AddressSpace space{};
  ProtectionDomain domain{};
  QpType type{};
  bool signal_all = false;
  ContextNumber send_cq{};
  ContextNumber receive_cq{};
  ContextNumber srq{};
  RingPlace send_ring;
  RingPlace receive_ring;  // unless there is an SRQ
};

struct ModifyQp {
  static constexpr wire::AttributeId kId{0xFF11};
  ContextNumber number{};
  std::uint32_t attributes = 0;
  QpState current_state{};
  QpContext values;
};

struct QueryQp {
  static constexpr wire::AttributeId kId{0xFF12};
  ContextNumber number{};
  QpContext values;
};

struct CreateCq {
  static constexpr wire::AttributeId kId{0xFF13};
  ContextNumber number{};
  AddressSpace space{};
  RingPlace ring;
  std::uint8_t event_queue = 0;
};

struct CreateSrq {
  static constexpr wire::AttributeId kId{0xFF14};
  ContextNumber number{};
  AddressSpace space{};
  RingPlace ring;
};

struct ModifySrq {
  static constexpr wire::AttributeId kId{0xFF15};
  ContextNumber number{};
  std::uint32_t limit = 0;
};

struct QuerySrq {
  static constexpr wire::AttributeId kId{0xFF16};
  ContextNumber number{};
  std::uint32_t limit = 0;
};

struct CreateRegion {
  static constexpr wire::AttributeId kId{0xFF17};
  ContextNumber number{};
  AddressSpace space{};
  ProtectionDomain domain{};
  std::uint8_t access = 0;
  std::uint64_t start = 0;
  std::uint64_t length = 0;
  std::uint64_t iova = 0;  // what requests call `start`
};

struct CreateAddress {
  static constexpr wire::AttributeId kId{0xFF18};
  ContextNumber number{};
  ProtectionDomain domain{};
  AddressVector path;
};

struct Destroy {
  static constexpr wire::AttributeId kId{0xFF19};
  ContextNumber number{};
  ContextKind kind{};
};

struct SetMembership {
  static constexpr wire::AttributeId kId{0xFF1A};
  ContextNumber number{};
  bool attached = false;
  Lid mlid{};
  Gid group;
};

// Light contexts are made by the hardware on first use, and freed when they are idle.
struct EnableLightContexts {
  static constexpr wire::AttributeId kId{0xFF1B};
  ContextNumber number{};  // the first of the range
  std::uint32_t psn_lifetime_ms = 0;
};

struct JoinLightGroup {
  static constexpr wire::AttributeId kId{0xFF1C};
  ContextNumber number{};
  Lid mlid{};
};

struct CreateWindow {
  static constexpr wire::AttributeId kId{0xFF1D};
  ContextNumber number{};  // its first key
  ProtectionDomain domain{};
  WindowType type{};
};

struct ModifyRegion {
  static constexpr wire::AttributeId kId{0xFF1E};
  ContextNumber number{};
  AddressSpace space{};
  ProtectionDomain domain{};
  std::uint8_t access = 0;
  std::uint64_t start = 0;
  std::uint64_t length = 0;
  std::uint64_t iova = 0;
};

struct MoveRing {
  static constexpr wire::AttributeId kId{0xFF1F};
  ContextNumber number{};
  ContextKind kind{};  // a CQ or an SRQ
  RingPlace ring;
};

constexpr bool is_command(wire::AttributeId id) {
  return id >= CreateQp::kId && id <= MoveRing::kId;
}

}  // namespace command
}  // namespace verbena
