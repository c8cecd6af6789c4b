#include "verbena/host/driver/cm/messages.hpp"

#include <cerrno>

#include "verbena/host/driver/file.hpp"

namespace verbena::driver::cm {
namespace {

using namespace wire;
using namespace wire::cm;
namespace record = sa::path_record;

Mad message_with(AttributeId attribute, PrivateData field, ConstBytes private_data) {
  if (private_data.size() > field.size()) {
    throw FileError(EINVAL);
  }
  Mad message = blank_message(attribute);
  field.set(message, private_data);
  return message;
}

}  // namespace

Mad blank_message(AttributeId attribute) {
  Mad message{};
  mad::kBaseVersion.set(message, 1);
  mad::kClass.set(message, MadClass::kCommunication);
  mad::kClassVersion.set(message, kClassVersion);
  mad::kMethod.set(message, Method::kSend);
  mad::kAttribute.set(message, attribute);
  return message;
}

Mad make_req(ServiceId service, req::Transport transport, const Path& path, const Offer& offer,
             Guid adapter, ConstBytes private_data) {
  Mad message = message_with(req::kId, req::kPrivateData, private_data);
  req::kServiceId.set(message, service);
  req::kCaGuid.set(message, adapter);
  req::kTransport.set(message, transport);
  req::kRemoteResponseTimeout.set(message, kResponseTimeout);
  req::kLocalResponseTimeout.set(message, kResponseTimeout);
  req::kMaxCmRetries.set(message, kMaxRetries);

  req::kQpn.set(message, offer.qp);
  req::kStartingPsn.set(message, offer.starting_psn);
  req::kResponderResources.set(message, offer.responder_resources);
  req::kInitiatorDepth.set(message, offer.initiator_depth);
  req::kRetryCount.set(message, offer.retry_count);
  req::kRnrRetryCount.set(message, offer.rnr_retry_count);
  req::kFlowControl.set(message, offer.flow_control);
  req::kSrq.set(message, offer.srq);

  req::kPKey.set(message, record::kPKey.get(path));
  req::kMtu.set(message, record::kMtu.value.get(path));
  req::kLocalLid.set(message, record::kSlid.get(path));
  req::kRemoteLid.set(message, record::kDlid.get(path));
  req::kLocalGid.set(message, record::kSgid.get(path));
  req::kRemoteGid.set(message, record::kDgid.get(path));
  req::kFlowLabel.set(message, record::kFlowLabel.get(path));
  req::kRate.set(message, record::kRate.value.get(path));
  req::kTrafficClass.set(message, record::kTrafficClass.get(path));
  req::kHopLimit.set(message, record::kHopLimit.get(path));
  req::kSl.set(message, record::kSl.get(path));
  req::kSubnetLocal.set(message, record::kHopLimit.get(path) <= 1);
  req::kAckTimeout.set(message, ack_timeout_of(path));
  return message;
}

Mad make_rep(const Offer& offer, Guid adapter, ConstBytes private_data) {
  Mad message = message_with(rep::kId, rep::kPrivateData, private_data);
  rep::kCaGuid.set(message, adapter);
  rep::kQpn.set(message, offer.qp);
  rep::kStartingPsn.set(message, offer.starting_psn);
  rep::kResponderResources.set(message, offer.responder_resources);
  rep::kInitiatorDepth.set(message, offer.initiator_depth);
  rep::kRnrRetryCount.set(message, offer.rnr_retry_count);
  rep::kFlowControl.set(message, offer.flow_control);
  rep::kSrq.set(message, offer.srq);
  return message;
}

Mad make_rej(Subject subject, RejectReason reason, ConstBytes private_data) {
  Mad message = message_with(rej::kId, rej::kPrivateData, private_data);
  kSubject.set(message, subject);
  rej::kReason.set(message, reason);
  return message;
}

Mad make_sidr_req(ServiceId service, const Path& path, ConstBytes private_data) {
  Mad message = message_with(sidr_req::kId, sidr_req::kPrivateData, private_data);
  sidr_req::kPKey.set(message, record::kPKey.get(path));
  sidr_req::kServiceId.set(message, service);
  return message;
}

Mad make_sidr_rep(ServiceId service, SidrStatus status, Qpn qp, std::uint32_t qkey,
                  ConstBytes private_data) {
  Mad message = message_with(sidr_rep::kId, sidr_rep::kPrivateData, private_data);
  sidr_rep::kServiceId.set(message, service);
  sidr_rep::kStatus.set(message, status);
  sidr_rep::kQpn.set(message, qp);
  sidr_rep::kQKey.set(message, qkey);
  return message;
}

Offer offer_in(const Mad& message) {
  if (mad::kAttribute.get(message) == req::kId) {
    return {.qp = req::kQpn.get(message),
            .starting_psn = req::kStartingPsn.get(message),
            .responder_resources = req::kResponderResources.get(message),
            .initiator_depth = req::kInitiatorDepth.get(message),
            .retry_count = req::kRetryCount.get(message),
            .rnr_retry_count = req::kRnrRetryCount.get(message),
            .flow_control = req::kFlowControl.get(message),
            .srq = req::kSrq.get(message)};
  }
  return {.qp = rep::kQpn.get(message),
          .starting_psn = rep::kStartingPsn.get(message),
          .responder_resources = rep::kResponderResources.get(message),
          .initiator_depth = rep::kInitiatorDepth.get(message),
          .rnr_retry_count = rep::kRnrRetryCount.get(message),
          .flow_control = rep::kFlowControl.get(message),
          .srq = rep::kSrq.get(message)};
}

ServiceId service_in(const Mad& request) {
  return (mad::kAttribute.get(request) == req::kId ? req::kServiceId : sidr_req::kServiceId)
      .get(request);
}

ConstBytes private_data_in(const Mad& message) {
  switch (raw(mad::kAttribute.get(message))) {
    case raw(req::kId):
      return req::kPrivateData.get(message);
    case raw(rep::kId):
      return rep::kPrivateData.get(message);
    case raw(rej::kId):
      return rej::kPrivateData.get(message);
    case raw(sidr_req::kId):
      return sidr_req::kPrivateData.get(message);
    case raw(sidr_rep::kId):
      return sidr_rep::kPrivateData.get(message);
    default:
      return {};
  }
}

Path return_path(const Mad& req) {
  Path path{};
  record::kServiceId.set(path, raw(req::kServiceId.get(req)));
  record::kDgid.set(path, req::kLocalGid.get(req));
  record::kSgid.set(path, req::kRemoteGid.get(req));
  record::kDlid.set(path, req::kLocalLid.get(req));
  record::kSlid.set(path, req::kRemoteLid.get(req));
  record::kFlowLabel.set(path, req::kFlowLabel.get(req));
  record::kHopLimit.set(path, req::kHopLimit.get(req));
  record::kTrafficClass.set(path, req::kTrafficClass.get(req));
  record::kReversible.set(path, true);
  record::kPKey.set(path, req::kPKey.get(req));
  record::kSl.set(path, req::kSl.get(req));
  record::kMtu.set_exactly(path, req::kMtu.get(req));
  record::kRate.set_exactly(path, req::kRate.get(req));
  record::kLifetime.set_exactly(
      path, static_cast<std::uint8_t>(std::max(req::kAckTimeout.get(req) - 1, 0)));
  return path;
}

std::uint8_t ack_timeout_of(const Path& path) {
  constexpr int kLongest = 31;
  return static_cast<std::uint8_t>(std::min(record::kLifetime.value.get(path) + 1, kLongest));
}

}  // namespace verbena::driver::cm
