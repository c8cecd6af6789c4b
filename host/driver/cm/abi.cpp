#include "verbena/host/driver/cm/abi.hpp"

#include <endian.h>

namespace verbena::driver::cm {
namespace {

using wire::ConstBytes;
namespace record = wire::sa::path_record;

constexpr wire::GidField kGid{0};

// Bits of libibverbs' ibv_qp_attr_mask.
namespace attribute {
constexpr std::uint32_t kState = 1U << 0;
constexpr std::uint32_t kAccess = 1U << 3;
constexpr std::uint32_t kPKeyIndex = 1U << 4;
constexpr std::uint32_t kPort = 1U << 5;
constexpr std::uint32_t kQKey = 1U << 6;
constexpr std::uint32_t kAddressVector = 1U << 7;
constexpr std::uint32_t kPathMtu = 1U << 8;
constexpr std::uint32_t kTimeout = 1U << 9;
constexpr std::uint32_t kRetryCount = 1U << 10;
constexpr std::uint32_t kRnrRetry = 1U << 11;
constexpr std::uint32_t kReceivePsn = 1U << 12;
constexpr std::uint32_t kReadsOut = 1U << 13;
constexpr std::uint32_t kMinRnrTimer = 1U << 15;
constexpr std::uint32_t kSendPsn = 1U << 16;
constexpr std::uint32_t kReadsIn = 1U << 17;
constexpr std::uint32_t kRemoteQp = 1U << 20;
}  // namespace attribute

constexpr std::uint32_t kRemoteWrite = 1U << 1;
constexpr std::uint32_t kRemoteReadAndAtomic = 3U << 2;

template <class Parameters>
void set_private_data(Parameters& parameters, ConstBytes data) {
  std::ranges::copy(data, parameters.private_data);
  parameters.private_data_len = static_cast<std::uint8_t>(data.size());
}

}  // namespace

Event make_event(EventType type, int status) {
  return {.event = raw(type), .status = static_cast<std::uint32_t>(status)};
}

Event connection_event(EventType type, const Offer& remote, ConstBytes private_data) {
  Event event = make_event(type);
  event.param.conn = {.qp_num = raw(remote.qp),
                      .srq = static_cast<std::uint8_t>(remote.srq),
                      .responder_resources = remote.initiator_depth,
                      .initiator_depth = remote.responder_resources,
                      .flow_control = static_cast<std::uint8_t>(remote.flow_control),
                      .retry_count = remote.retry_count,
                      .rnr_retry_count = remote.rnr_retry_count};
  set_private_data(event.param.conn, private_data);
  return event;
}

Event rejection_event(const wire::Mad& rej) {
  Event event = make_event(EventType::kRejected, raw(wire::cm::rej::kReason.get(rej)));
  set_private_data(event.param.conn, private_data_in(rej));
  return event;
}

Event datagram_event(EventType type, int status, ConstBytes private_data) {
  Event event = make_event(type, status);
  event.param.ud = {};
  set_private_data(event.param.ud, private_data);
  return event;
}

Event join_event(const MemberRecord& group, PortNumber port) {
  namespace member = wire::sa::member_record;
  Event event = datagram_event(EventType::kMulticastJoin, 0, {});
  event.param.ud.qp_num = raw(kMulticastQp);
  event.param.ud.qkey = member::kQKey.get(group);
  event.param.ud.ah_attr = {
      .grh = {.flow_label = member::kFlowLabel.get(group),
              .hop_limit = static_cast<std::uint8_t>(member::kHopLimit.get(group)),
              .traffic_class = static_cast<std::uint8_t>(member::kTrafficClass.get(group))},
      .dlid = raw(member::kMlid.get(group)),
      .sl = raw(member::kSl.get(group)),
      .static_rate = raw(member::kRate.value.get(group)),
      .is_global = 1,
      .port_num = raw(port)};
  kGid.set(event.param.ud.ah_attr.grh.dgid, member::kMgid.get(group));
  return event;
}

Offer offer_of(const rdma_ucm_conn_param& parameters, std::uint32_t starting_psn) {
  constexpr std::uint8_t kMostRetries = 7;
  return {.qp = Qpn{parameters.qp_num & raw(kMulticastQp)},
          .starting_psn = starting_psn,
          .responder_resources = parameters.responder_resources,
          .initiator_depth = parameters.initiator_depth,
          .retry_count = std::min(parameters.retry_count, kMostRetries),
          .rnr_retry_count = std::min(parameters.rnr_retry_count, kMostRetries),
          .flow_control = parameters.flow_control != 0,
          .srq = parameters.srq != 0};
}

ib_user_path_rec user_path(const Path& path) {
  ib_user_path_rec user{.dlid = htobe16(raw(record::kDlid.get(path))),
                        .slid = htobe16(raw(record::kSlid.get(path))),
                        .flow_label = htobe32(record::kFlowLabel.get(path)),
                        .reversible = static_cast<std::uint32_t>(record::kReversible.get(path)),
                        .mtu = raw(record::kMtu.value.get(path)),
                        .pkey = htobe16(raw(record::kPKey.get(path))),
                        .hop_limit = static_cast<std::uint8_t>(record::kHopLimit.get(path)),
                        .traffic_class = static_cast<std::uint8_t>(record::kTrafficClass.get(path)),
                        .numb_path = static_cast<std::uint8_t>(record::kPathCount.get(path)),
                        .sl = raw(record::kSl.get(path)),
                        .mtu_selector = raw(record::kMtu.selector.get(path)),
                        .rate_selector = raw(record::kRate.selector.get(path)),
                        .rate = raw(record::kRate.value.get(path)),
                        .packet_life_time_selector = raw(record::kLifetime.selector.get(path)),
                        .packet_life_time = record::kLifetime.value.get(path),
                        .preference = static_cast<std::uint8_t>(record::kPreference.get(path))};
  kGid.set(user.dgid, record::kDgid.get(path));
  kGid.set(user.sgid, record::kSgid.get(path));
  return user;
}

ib_uverbs_ah_attr address_vector(const Path& path, const LocalPort& port) {
  ib_uverbs_ah_attr vector{.dlid = raw(record::kDlid.get(path)),
                           .sl = raw(record::kSl.get(path)),
                           .src_path_bits = port.path_bits(record::kSlid.get(path)),
                           .static_rate = raw(port.static_rate(record::kRate.value.get(path))),
                           .port_num = raw(port.number())};
  if (record::kHopLimit.get(path) > 1) {
    vector.is_global = 1;
    vector.grh = {.flow_label = record::kFlowLabel.get(path),
                  .hop_limit = static_cast<std::uint8_t>(record::kHopLimit.get(path)),
                  .traffic_class = static_cast<std::uint8_t>(record::kTrafficClass.get(path))};
    kGid.set(vector.grh.dgid, record::kDgid.get(path));
  }
  return vector;
}

ib_uverbs_qp_attr init_attributes(const LocalPort& port, PKey pkey,
                                  std::optional<std::uint32_t> qkey,
                                  std::optional<std::uint8_t> reads_in) {
  using namespace attribute;
  ib_uverbs_qp_attr attributes{
      .qp_attr_mask = kState | kPKeyIndex | kPort | (qkey ? kQKey : kAccess),
      .qp_state = raw(QpStage::kInit),
      .qkey = qkey.value_or(0),
      .pkey_index = port.index_of(pkey),
      .port_num = raw(port.number())};
  if (reads_in) {
    attributes.qp_access_flags = kRemoteWrite | (*reads_in > 0 ? kRemoteReadAndAtomic : 0);
  }
  return attributes;
}

ib_uverbs_qp_attr rtr_attributes(const QpSetup& setup) {
  using namespace attribute;
  const std::uint32_t reliable = setup.kind == QpKind::kRc ? kReadsIn | kMinRnrTimer : 0;
  return {.qp_attr_mask = kState | kAddressVector | kPathMtu | kRemoteQp | kReceivePsn | reliable,
          .qp_state = raw(QpStage::kRtr),
          .path_mtu = raw(record::kMtu.value.get(setup.path)),
          .rq_psn = setup.local.starting_psn,
          .dest_qp_num = raw(setup.remote.qp),
          .ah_attr = address_vector(setup.path, setup.port),
          .max_dest_rd_atomic = setup.local.responder_resources};
}

ib_uverbs_qp_attr rts_attributes(const QpSetup& setup) {
  using namespace attribute;
  const std::uint32_t reliable =
      setup.kind == QpKind::kRc ? kTimeout | kRetryCount | kRnrRetry | kReadsOut : 0;
  return {.qp_attr_mask = kState | kSendPsn | reliable,
          .qp_state = raw(QpStage::kRts),
          .sq_psn = setup.remote.starting_psn,
          .max_rd_atomic = setup.local.initiator_depth,
          .timeout = setup.ack_timeout,
          .retry_cnt = setup.local.retry_count,
          .rnr_retry = setup.remote.rnr_retry_count};
}

}  // namespace verbena::driver::cm
