// The uverbs commands for completion queues and shared receive queues.

#include "verbena/host/driver/uverbs/attributes.hpp"
#include "verbena/host/driver/uverbs/uverbs_file.hpp"

namespace verbena::driver {

void UverbsFile::create_comp_channel(const Request& request) {
  completion_channels_[request.channel()] = channel(request.channel());
  request.answer<ib_uverbs_create_comp_channel_resp>()(
      0, bytes_of(ib_uverbs_create_comp_channel_resp{raw(request.channel())}));
}

void UverbsFile::create_cq(const Request& request) {
  const auto in = request.body<ib_uverbs_create_cq>();
  const Answer answer = request.answer<ib_uverbs_create_cq_resp, Mapping>();
  require(in.cqe != 0 && in.cqe <= kMaxCompletions && in.comp_vector == 0);
  const auto cq = make<Cq>(in.user_handle);
  if (in.comp_channel >= 0) {
    cq->completion_events = EventStream(channel(static_cast<Descriptor>(in.comp_channel)));
  }
  const RingSpace::Ring ring = cq->add_ring(rings_, in.cqe, entries::kBytesOf<entries::Completion>);
  create(cq, command::CreateCq{cq->number, space_, ring.place}, answer,
         bytes_of(ib_uverbs_create_cq_resp{next_handle_, ring.place.capacity()}, ring.mapping));
}

void UverbsFile::req_notify_cq(const Request& request) {
  const auto in = request.body<ib_uverbs_req_notify_cq>();
  device_.arm(get<Cq>(in.cq_handle)->number, in.solicited_only != 0);
  request.answer<>()(0);
}

void UverbsFile::destroy_cq(const Request& request) {
  const Handle handle = request.body<ib_uverbs_destroy_cq>().cq_handle;
  destroy(handle, get<Cq>(handle), request.answer<ib_uverbs_destroy_cq_resp>(), [](Context& cq) {
    return bytes_of(
        ib_uverbs_destroy_cq_resp{cq.completion_events.finish(), cq.async_events.finish()});
  });
}

void UverbsFile::create_srq(const Request& request) {
  using Unused = std::uint64_t;  // the provider's number for an XRC SRQ
  const auto in = request.body<ib_uverbs_create_srq>();
  const Answer answer = request.answer<ib_uverbs_create_srq_resp, Mapping, Unused>();
  const auto domain = get<Domain>(in.pd_handle);
  require(in.max_wr != 0 && in.max_wr <= kMaxWorkRequests && in.max_sge <= kMaxSegments);
  const auto srq = make<Srq>(in.user_handle);
  srq->use(domain);
  srq->domain = domain->number;
  const std::uint32_t segments = std::max(in.max_sge, 1U);
  const RingSpace::Ring ring = srq->add_ring(
      rings_, in.max_wr,
      entries::kBytesOf<entries::ReceiveRequest> + segments * entries::kBytesOf<entries::Segment>);
  srq->size = {ring.place.capacity(), segments};
  create(srq, command::CreateSrq{srq->number, space_, ring.place}, answer,
         bytes_of(ib_uverbs_create_srq_resp{next_handle_, srq->size.requests, segments},
                  ring.mapping, Unused{}));
}

void UverbsFile::modify_srq(const Request& request) {
  constexpr std::uint32_t kLimit = 2;  // the other attribute is the size, which is fixed
  const auto in = request.body<ib_uverbs_modify_srq>();
  const auto srq = get<Srq>(in.srq_handle);
  const Answer answer = request.answer<>();
  if (in.attr_mask == 0) {
    return answer(0);
  }
  require(in.attr_mask == kLimit && in.srq_limit <= srq->size.requests);
  verbs_.submit(command::ModifySrq{srq->number, in.srq_limit},
                [answer](int error, const command::ModifySrq& /*done*/) { answer(error); });
}

void UverbsFile::query_srq(const Request& request) {
  const auto srq = get<Srq>(request.body<ib_uverbs_query_srq>().srq_handle);
  verbs_.submit(command::QuerySrq{srq->number}, [answer =
                                                     request.answer<ib_uverbs_query_srq_resp>(),
                                                 size = srq->size](int error,
                                                                   const command::QuerySrq& found) {
    answer(error, bytes_of(ib_uverbs_query_srq_resp{size.requests, size.segments, found.limit}));
  });
}

void UverbsFile::destroy_srq(const Request& request) {
  const Handle handle = request.body<ib_uverbs_destroy_srq>().srq_handle;
  destroy(handle, get<Srq>(handle), request.answer<ib_uverbs_destroy_srq_resp>(), [](Context& srq) {
    return bytes_of(ib_uverbs_destroy_srq_resp{srq.async_events.finish()});
  });
}

}  // namespace verbena::driver
