#include "verbena/firmware/nic/qp_transitions.hpp"

#include <algorithm>
#include <array>

namespace verbena::firmware {
namespace {

using namespace qp_attribute;
using enum QpState;

struct Transition {
  QpState from;
  QpState to;
  std::uint32_t required;
  std::uint32_t optional;
};

// The attributes are those of all three types together. There is no path migration.
constexpr std::uint32_t kPlacement = kPKeyIndex | kPort | kAccess | kQKey;
constexpr std::uint32_t kRequester = kTimeout | kRetries | kRnrRetries | kMaxReadsOut;
constexpr std::uint32_t kResponder = kMaxReadsIn | kMinRnrTimer;
constexpr std::uint32_t kConnection = kPath | kMtu | kPeer | kReceivePsn;
constexpr std::uint32_t kWhileSending = kCurrentState | kAccess | kQKey | kMinRnrTimer;
constexpr std::array<Transition, 9> kTransitions{{
    {kReset, kInit, kPlacement, 0},
    {kInit, kInit, 0, kPlacement},
    {kInit, kRtr, kConnection | kResponder, kPKeyIndex | kAccess | kQKey},
    {kRtr, kRts, kSendPsn | kRequester, kWhileSending},
    {kRts, kRts, 0, kWhileSending},
    {kRts, kSqd, 0, kNotifyWhenDrained},
    {kSqd, kSqd, 0, kPlacement | kPath | kRequester | kResponder},
    {kSqd, kRts, 0, kWhileSending},
    {kSqe, kRts, 0, kCurrentState | kAccess | kQKey},
}};

constexpr std::uint32_t attributes_of(QpType type) {
  switch (type) {
    case QpType::kRc:
      return ~kQKey;
    case QpType::kUc:
      return ~(kQKey | kRequester | kResponder);
    default:
      return ~(kAccess | kConnection | kRequester | kResponder);
  }
}

// Only RDMA_INIT leads to RTS. A program may ask to close a QP that has failed meanwhile.
constexpr bool iwarp_may_move(QpState from, QpState to) {
  if (to < kRts) {
    return to == kReset || from < kRts;
  }
  return to == from || to == kSqd || to == kError;
}

}  // namespace

bool may_move(QpType type, QpState from, QpState to, std::uint32_t attributes) {
  if (type == QpType::kIwarp) {
    return iwarp_may_move(from, to);
  }
  attributes &= ~kState;
  if (to == kReset || to == kError) {
    return attributes == 0 && (from != kReset || to == kReset);
  }
  return std::ranges::any_of(kTransitions, [&](const Transition& move) {
    const std::uint32_t required = move.required & attributes_of(type);
    const std::uint32_t allowed = required | (move.optional & attributes_of(type));
    return move.from == from && move.to == to && (attributes & required) == required &&
           (attributes & ~allowed) == 0;
  });
}

void apply(const command::ModifyQp& request, QpContext& context) {
  const auto take = [&](std::uint32_t attribute, auto member) {
    if ((request.attributes & attribute) != 0) {
      context.*member = request.values.*member;
    }
  };
  take(kState, &QpContext::state);
  take(kAccess, &QpContext::access);
  take(kPKeyIndex, &QpContext::pkey_index);
  take(kPort, &QpContext::port);
  take(kQKey, &QpContext::qkey);
  take(kPath, &QpContext::path);
  take(kMtu, &QpContext::mtu);
  take(kTimeout, &QpContext::timeout);
  take(kRetries, &QpContext::retries);
  take(kRnrRetries, &QpContext::rnr_retries);
  take(kReceivePsn, &QpContext::receive_psn);
  take(kMaxReadsOut, &QpContext::max_reads_out);
  take(kMinRnrTimer, &QpContext::min_rnr_timer);
  take(kSendPsn, &QpContext::send_psn);
  take(kMaxReadsIn, &QpContext::max_reads_in);
  take(kPeer, &QpContext::peer);
}

}  // namespace verbena::firmware
