#pragma once

#include <netinet/in.h>
// It needs the C library's sockaddr_in6 first.
#include <rdma/rdma_user_cm.h>

#include "verbena/host/driver/cm/address.hpp"
#include "verbena/host/driver/cm/groups.hpp"
#include "verbena/host/driver/cm/messages.hpp"

// Between the CM's own terms and the structures of Linux's rdma_cm interface.
namespace verbena::driver::cm {

// librdmacm's numbers, which no kernel header exports.
enum class EventType : std::uint8_t {
  kAddressResolved,
  kAddressError,
  kRouteResolved,
  kRouteError,
  kConnectRequest,
  kConnectResponse,
  kConnectError,
  kUnreachable,
  kRejected,
  kEstablished,
  kDisconnected,
  kDeviceRemoval,
  kMulticastJoin,
  kMulticastError,
  kTimeWaitExit = 15
};

// Those of libibverbs.
enum class QpKind : std::uint8_t { kRc = 2, kUc, kUd };
enum class QpStage : std::uint32_t { kInit = 1, kRtr, kRts, kError = 6 };

using Event = rdma_ucm_event_resp;

template <class Structure>
wire::Bytes bytes_in(Structure& structure) {
  return {reinterpret_cast<std::uint8_t*>(&structure), sizeof structure};
}

// `status` is a negated errno, or a code from the wire.
Event make_event(EventType type, int status = 0);
// With the other end's offer, turned round to say what this end needs.
Event connection_event(EventType type, const Offer& remote, wire::ConstBytes private_data);
Event rejection_event(const wire::Mad& rej);
Event datagram_event(EventType type, int status, wire::ConstBytes private_data);
Event join_event(const MemberRecord& group, PortNumber port);

Offer offer_of(const rdma_ucm_conn_param& parameters, std::uint32_t starting_psn);
ib_user_path_rec user_path(const Path& path);
ib_uverbs_ah_attr address_vector(const Path& path, const LocalPort& port);

// What a connected QP needs for each step to RTS.
struct QpSetup {
  QpKind kind;
  const Path& path;
  const LocalPort& port;
  Offer local;
  Offer remote;
  std::uint8_t ack_timeout;
};
// With a Q_Key for a UD QP, and else with the remote access that `reads_in` calls for, if known.
ib_uverbs_qp_attr init_attributes(const LocalPort& port, PKey pkey,
                                  std::optional<std::uint32_t> qkey,
                                  std::optional<std::uint8_t> reads_in);
ib_uverbs_qp_attr rtr_attributes(const QpSetup& setup);
ib_uverbs_qp_attr rts_attributes(const QpSetup& setup);

}  // namespace verbena::driver::cm
