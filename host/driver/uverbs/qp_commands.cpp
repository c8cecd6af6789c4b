// The uverbs commands for queue pairs, their groups and their address handles.

#include "verbena/host/driver/uverbs/attributes.hpp"
#include "verbena/host/driver/uverbs/uverbs_file.hpp"

namespace verbena::driver {
namespace {

constexpr wire::GidField kWholeGid{0};

template <class Attributes, class Route>
AddressVector path_of(const Attributes& in, const Route& route) {
  // Packets leave with the port's own GUID.
  require(in.is_global == 0 || route.sgid_index == 0);
  return {.dgid = in.is_global != 0 ? kWholeGid.get(route.dgid) : Gid{},
          .dlid = Lid{in.dlid},
          .sl = Sl{in.sl},
          .path_bits = in.src_path_bits,
          .global = in.is_global != 0,
          .static_rate = wire::sa::Rate{in.static_rate}};
}

QpContext values_of(const ib_uverbs_modify_qp& in) {
  constexpr std::uint32_t kPsnMask = 0xFF'FFFF;
  constexpr std::uint32_t kRights = 0xF;
  const bool has_path = (in.attr_mask & qp_attribute::kPath) != 0;
  return {.state = QpState{in.qp_state},
          .port = PortNumber{in.port_num},
          .pkey_index = static_cast<std::uint8_t>(std::min<unsigned>(in.pkey_index, UINT8_MAX)),
          .access = static_cast<std::uint8_t>(in.qp_access_flags & kRights),
          .mtu = Mtu{in.path_mtu},
          .timeout = in.timeout,
          .retries = in.retry_cnt,
          .rnr_retries = in.rnr_retry,
          .min_rnr_timer = in.min_rnr_timer,
          .max_reads_out = in.max_rd_atomic,
          .max_reads_in = in.max_dest_rd_atomic,
          .qkey = in.qkey,
          .peer = Qpn{in.dest_qp_num},
          .receive_psn = in.rq_psn & kPsnMask,
          .send_psn = in.sq_psn & kPsnMask,
          .path = has_path ? path_of(in.dest, in.dest) : AddressVector{}};
}

std::string describe(const Qp& qp, const QpContext& context) {
  return bytes_of(ib_uverbs_query_qp_resp{
      .dest = context.state == QpState::kReset ? ib_uverbs_qp_dest{} : qp.path,
      .max_send_wr = qp.sends.requests,
      .max_recv_wr = qp.receives.requests,
      .max_send_sge = qp.sends.segments,
      .max_recv_sge = qp.receives.segments,
      .max_inline_data = qp.max_inline,
      .qkey = context.qkey,
      .rq_psn = context.receive_psn,
      .sq_psn = context.send_psn,
      .dest_qp_num = raw(context.peer),
      .qp_access_flags = context.access,
      .pkey_index = context.pkey_index,
      .qp_state = raw(context.state),
      .cur_qp_state = raw(context.state),
      .path_mtu = raw(context.mtu),
      .sq_draining = context.state == QpState::kSqd && qp.draining,
      .max_rd_atomic = context.max_reads_out,
      .max_dest_rd_atomic = context.max_reads_in,
      .min_rnr_timer = context.min_rnr_timer,
      .port_num = raw(context.port),
      .timeout = context.timeout,
      .retry_cnt = context.retries,
      .rnr_retry = context.rnr_retries,
      .sq_sig_all = qp.signal_all});
}

}  // namespace

void UverbsFile::create_qp(const Request& request) {
  const auto in = request.extended_body<ib_uverbs_ex_create_qp, ib_uverbs_create_qp>();
  require(in.comp_mask == 0 && in.create_flags == 0, EOPNOTSUPP);
  const Answer answer = request.answer<ib_uverbs_create_qp_resp, Mapping, Mapping>();
  const auto domain = get<Domain>(in.pd_handle);
  const auto send_cq = get<Cq>(in.send_cq_handle);
  const auto receive_cq = get<Cq>(in.recv_cq_handle);
  const auto srq = in.is_srq != 0 ? get<Srq>(in.srq_handle) : nullptr;
  const bool is_iwarp = kind_ == DeviceKind::kIwarp;
  const QpType asked{in.qp_type};
  require(asked >= QpType::kRc && asked <= (is_iwarp ? QpType::kRc : QpType::kUd), EOPNOTSUPP);
  require(in.max_send_wr <= kMaxWorkRequests && in.max_send_sge <= kMaxSegments &&
          in.max_inline_data <= kMaxInlineBytes);
  require(srq ? srq->domain == domain->number
              : in.max_recv_wr <= kMaxWorkRequests && in.max_recv_sge <= kMaxSegments);

  const auto qp = make<Qp>(in.user_handle);
  qp->use(domain);
  qp->use(send_cq);
  qp->use(receive_cq);
  qp->type = is_iwarp ? QpType::kIwarp : asked;
  qp->domain = domain->number;
  qp->send_cq = send_cq->number;
  qp->receive_cq = receive_cq->number;
  qp->has_srq = srq != nullptr;
  qp->on_error = [this, handle = next_handle_] { process_.qp_failed(descriptor_, handle); };
  qp->signal_all = in.sq_sig_all != 0;
  const std::uint32_t segments = std::max(in.max_send_sge, 1U);
  qp->max_inline = std::max(in.max_inline_data, segments * entries::kBytesOf<entries::Segment>);
  const RingSpace::Ring sends = qp->add_ring(
      rings_, in.max_send_wr, entries::kBytesOf<entries::SendRequest> + qp->max_inline);
  qp->sends = {sends.place.capacity(), segments};
  RingSpace::Ring receives;
  if (srq) {
    qp->use(srq);
  } else {
    qp->receives.segments = std::max(in.max_recv_sge, 1U);
    receives = qp->add_ring(rings_, in.max_recv_wr, receive_bytes(qp->receives.segments));
    qp->receives.requests = receives.place.capacity();
  }
  create(qp,
         command::CreateQp{qp->number, space_, domain->number, qp->type, qp->signal_all,
                           send_cq->number, receive_cq->number, srq ? srq->number : kNoContext,
                           sends.place, receives.place},
         answer,
         request.core_response(bytes_of(ib_uverbs_create_qp_resp{
             next_handle_, raw(qp->number), qp->sends.requests, qp->receives.requests, segments,
             qp->receives.segments, qp->max_inline})) +
             bytes_of(receives.mapping, sends.mapping));
}

void UverbsFile::modify_qp(const Request& request) {
  using namespace qp_attribute;
  const auto in = request.body<ib_uverbs_modify_qp>();
  const auto qp = get<Qp>(in.qp_handle);
  const command::ModifyQp order{qp->number, in.attr_mask, QpState{in.cur_qp_state}, values_of(in)};
  if ((in.attr_mask & kPath) != 0) {
    check_port(in.dest.port_num);
  }
  // The event may come before firmware's answer.
  if ((in.attr_mask & kState) != 0 && order.values.state == QpState::kSqd && !qp->drain_asked) {
    qp->notify_when_drained = (in.attr_mask & kNotifyWhenDrained) != 0 && in.en_sqd_async_notify;
    qp->draining = true;
  }
  verbs_.submit(order, [qp, path = in.dest, answer = request.acknowledgement()](
                           int error, const command::ModifyQp& done) {
    if (error == 0 && (done.attributes & kPath) != 0) {
      qp->path = path;
    }
    if (error == 0 && (done.attributes & kState) != 0) {
      qp->drain_asked = done.values.state == QpState::kSqd;
    }
    answer(error);
  });
}

void UverbsFile::query_qp(const Request& request) {
  const auto qp = get<Qp>(request.body<ib_uverbs_query_qp>().qp_handle);
  verbs_.submit(command::QueryQp{qp->number},
                [qp, answer = request.answer<ib_uverbs_query_qp_resp>()](
                    int error, const command::QueryQp& found) {
                  answer(error, describe(*qp, found.values));
                });
}

void UverbsFile::destroy_qp(const Request& request) {
  const Handle handle = request.body<ib_uverbs_destroy_qp>().qp_handle;
  const auto qp = get<Qp>(handle);
  require(qp->groups.empty(), EBUSY);
  qp->on_error = {};
  destroy(handle, qp, request.answer<ib_uverbs_destroy_qp_resp>(), [](Context& context) {
    return bytes_of(ib_uverbs_destroy_qp_resp{context.async_events.finish()});
  });
}

void UverbsFile::attach_mcast(const Request& request) {
  const auto in = request.body<ib_uverbs_attach_mcast>();
  const auto qp = get<Qp>(in.qp_handle);
  const std::pair group{kWholeGid.get(in.gid), Lid{in.mlid}};
  const Answer answer = request.acknowledgement();
  if (qp->groups.contains(group)) {
    return answer(0);
  }
  require(qp->groups.size() < kMaxGroupsPerQp, ENOMEM);
  qp->groups.insert(group);
  verbs_.submit(command::SetMembership{qp->number, true, group.second, group.first},
                [qp, group, answer](int error, const command::SetMembership& /*done*/) {
                  if (error != 0) {
                    qp->groups.erase(group);
                  }
                  answer(error);
                });
}

void UverbsFile::detach_mcast(const Request& request) {
  const auto in = request.body<ib_uverbs_detach_mcast>();
  const auto qp = get<Qp>(in.qp_handle);
  const std::pair group{kWholeGid.get(in.gid), Lid{in.mlid}};
  require(qp->groups.erase(group) != 0);
  verbs_.submit(command::SetMembership{qp->number, false, group.second, group.first},
                [answer = request.acknowledgement()](
                    int /*error*/, const command::SetMembership& /*done*/) { answer(0); });
}

void UverbsFile::create_ah(const Request& request) {
  using ProviderPart = std::array<std::uint32_t, 2>;  // first, what a send names the handle by
  const auto in = request.body<ib_uverbs_create_ah>();
  const Answer answer = request.answer<ib_uverbs_create_ah_resp, ProviderPart>();
  const auto domain = get<Domain>(in.pd_handle);
  require(kind_ == DeviceKind::kInfiniBand, EOPNOTSUPP);
  check_port(in.attr.port_num);
  const auto handle = make<AddressHandle>();
  handle->use(domain);
  create(
      handle, command::CreateAddress{handle->number, domain->number, path_of(in.attr, in.attr.grh)},
      answer, bytes_of(ib_uverbs_create_ah_resp{next_handle_}, ProviderPart{raw(handle->number)}));
}

void UverbsFile::destroy_ah(const Request& request) {
  const Handle handle = request.body<ib_uverbs_destroy_ah>().ah_handle;
  destroy(handle, get<AddressHandle>(handle), request.acknowledgement());
}

}  // namespace verbena::driver
