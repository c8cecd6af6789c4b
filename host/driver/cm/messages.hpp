#pragma once

#include "verbena/firmware/wire/cm.hpp"
#include "verbena/host/driver/cm/local_port.hpp"

// Builds and reads the CM's MADs. The agent fills in their ids.
namespace verbena::driver::cm {

using wire::cm::CommId;
using wire::cm::ServiceId;
using RejectReason = wire::cm::rej::Reason;
using SidrStatus = wire::cm::sidr_rep::Status;

// 0.54 s, an eighth of Linux's, as a modelled fabric holds no packet for long.
inline constexpr unsigned kResponseTimeout = 17;
inline constexpr unsigned kMaxRetries = 15;

constexpr Picoseconds time_of(unsigned exponent) {
  return nanoseconds(std::int64_t{4096} << exponent);
}

// The first word of a DREQ's private data, which no rdma_cm program can set or see. Our driver puts
// kSenderWasReset there if it ends the connection because its NIC was reset.
inline constexpr wire::Field<> kDreqCause{(wire::mad::kHeaderBytes + 12) * 8, 32};
inline constexpr std::uint32_t kSenderWasReset = 0x5253'4554;  // "RSET"

// What one end says of its QP, in a REQ or a REP.
struct Offer {
  Qpn qp{};
  std::uint32_t starting_psn = 0;  // the first that it expects to receive
  std::uint8_t responder_resources = 0;
  std::uint8_t initiator_depth = 0;
  std::uint8_t retry_count = 0;      // for both ends; only a REQ has it
  std::uint8_t rnr_retry_count = 0;  // for the other end
  bool flow_control = false;
  bool srq = false;
};

wire::Mad blank_message(wire::AttributeId attribute);

// These throw EINVAL if the private data does not fit.
wire::Mad make_req(ServiceId service, wire::cm::req::Transport transport, const Path& path,
                   const Offer& offer, Guid adapter, wire::ConstBytes private_data);
wire::Mad make_rep(const Offer& offer, Guid adapter, wire::ConstBytes private_data);
wire::Mad make_rej(wire::cm::Subject subject, RejectReason reason,
                   wire::ConstBytes private_data = {});
wire::Mad make_sidr_req(ServiceId service, const Path& path, wire::ConstBytes private_data);
wire::Mad make_sidr_rep(ServiceId service, SidrStatus status, Qpn qp = {}, std::uint32_t qkey = 0,
                        wire::ConstBytes private_data = {});

// Of a REQ or a REP.
Offer offer_in(const wire::Mad& message);
// Of a REQ or a SIDR_REQ.
ServiceId service_in(const wire::Mad& request);
// Empty for a message whose private data no consumer sees.
wire::ConstBytes private_data_in(const wire::Mad& message);
// A REQ's path, as its receiver sees it.
Path return_path(const wire::Mad& req);

// The local ACK timeout for a path: there and back.
std::uint8_t ack_timeout_of(const Path& path);

}  // namespace verbena::driver::cm
