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
  const auto in = request.extended_body<ib_uverbs_ex_create_cq, ib_uverbs_create_cq>();
  const Answer answer = request.answer<ib_uverbs_create_cq_resp, Mapping>();
  require(in.cqe != 0 && in.cqe <= kMaxCompletions && in.comp_vector == 0);
  require(in.flags == 0, EOPNOTSUPP);
  const auto cq = make<Cq>(in.user_handle);
  if (in.comp_channel >= 0) {
    cq->completion_events = EventStream(channel(static_cast<Descriptor>(in.comp_channel)));
  }
  const RingSpace::Ring ring = cq->add_ring(rings_, in.cqe, entries::kBytesOf<entries::Completion>);
  create(cq, command::CreateCq{cq->number, space_, ring.place}, answer,
         request.core_response(
             bytes_of(ib_uverbs_create_cq_resp{next_handle_, ring.place.capacity()})) +
             bytes_of(ring.mapping));
}

// The provider holds the queue's lock meanwhile, and then maps the new ring.
void UverbsFile::move_ring(const std::shared_ptr<Context>& queue, const RingSpace::Ring& ring,
                           std::function<void(int error)> then) {
  verbs_.submit(command::MoveRing{queue->number, queue->kind, ring.place},
                [queue, mapping = ring.mapping, then = std::move(then)](
                    int error, const command::MoveRing& /*done*/) {
                  queue->ring_space->release(
                      error == 0 ? std::exchange(queue->rings.front(), mapping) : mapping);
                  then(error);
                });
}

void UverbsFile::resize_cq(const Request& request) {
  const auto in = request.body<ib_uverbs_resize_cq>();
  const Answer answer = request.answer<ib_uverbs_resize_cq_resp, Mapping>();
  const auto cq = get<Cq>(in.cq_handle);
  require(in.cqe != 0 && in.cqe <= kMaxCompletions);
  const RingSpace::Ring ring = rings_->allocate(in.cqe, entries::kBytesOf<entries::Completion>);
  move_ring(cq, ring, [answer, ring](int error) {
    answer(error, bytes_of(ib_uverbs_resize_cq_resp{ring.place.capacity()}, ring.mapping));
  });
}

void UverbsFile::req_notify_cq(const Request& request) {
  const auto in = request.body<ib_uverbs_req_notify_cq>();
  device_.arm(get<Cq>(in.cq_handle)->number, in.solicited_only != 0);
  request.acknowledgement()(0);
}

void UverbsFile::destroy_cq(const Request& request) {
  const Handle handle = request.body<ib_uverbs_destroy_cq>().cq_handle;
  destroy(handle, get<Cq>(handle), request.answer<ib_uverbs_destroy_cq_resp>(), [](Context& cq) {
    return bytes_of(
        ib_uverbs_destroy_cq_resp{cq.completion_events.finish(), cq.async_events.finish()});
  });
}

void UverbsFile::create_srq(const Request& request) {
  add_srq(request, request.body<ib_uverbs_create_srq>());
}

void UverbsFile::create_xsrq(const Request& request) {
  constexpr std::uint32_t kBasic = 0;  // the other types are for XRC and tag matching
  const auto in = request.body<ib_uverbs_create_xsrq>();
  require(in.srq_type == kBasic, EOPNOTSUPP);
  add_srq(request, {in.response, in.user_handle, in.pd_handle, in.max_wr, in.max_sge});
}

void UverbsFile::add_srq(const Request& request, const ib_uverbs_create_srq& in) {
  using Unused = std::uint64_t;  // the provider's number for an XRC SRQ
  const Answer answer = request.answer<ib_uverbs_create_srq_resp, Mapping, Unused>();
  const auto domain = get<Domain>(in.pd_handle);
  require(in.max_wr != 0 && in.max_wr <= kMaxWorkRequests && in.max_sge <= kMaxSegments);
  const auto srq = make<Srq>(in.user_handle);
  srq->use(domain);
  srq->domain = domain->number;
  const std::uint32_t segments = std::max(in.max_sge, 1U);
  const RingSpace::Ring ring = srq->add_ring(rings_, in.max_wr, receive_bytes(segments));
  srq->size = {ring.place.capacity(), segments};
  create(srq, command::CreateSrq{srq->number, space_, ring.place}, answer,
         bytes_of(ib_uverbs_create_srq_resp{next_handle_, srq->size.requests, segments},
                  ring.mapping, Unused{}));
}

void UverbsFile::modify_srq(const Request& request) {
  constexpr std::uint32_t kSize = 1;
  constexpr std::uint32_t kLimit = 2;
  const auto in = request.body<ib_uverbs_modify_srq>();
  const auto srq = get<Srq>(in.srq_handle);
  const bool resizes = (in.attr_mask & kSize) != 0;
  const bool limits = (in.attr_mask & kLimit) != 0;
  require((in.attr_mask & ~(kSize | kLimit)) == 0);
  require(!resizes || (in.max_wr != 0 && in.max_wr <= kMaxWorkRequests));
  require(!limits || in.srq_limit <= (resizes ? in.max_wr : srq->size.requests));
  const auto set_limit = [srq, limits, limit = in.srq_limit](const Answer& answer,
                                                             const std::string& response) {
    if (!limits) {
      return answer(0, response);
    }
    srq->device.submit(command::ModifySrq{srq->number, limit},
                       [answer, response](int error, const command::ModifySrq& /*done*/) {
                         answer(error, response);
                       });
  };
  Answer answer = request.acknowledgement();
  if (!resizes) {
    return set_limit(answer, {});
  }
  // The provider's part of the command is the address at which it wants the new mapping.
  answer.address =
      request.body<std::array<std::uint64_t, sizeof in / sizeof(std::uint64_t) + 1>>().back();
  const RingSpace::Ring ring = rings_->allocate(in.max_wr, receive_bytes(srq->size.segments));
  move_ring(srq, ring, [srq, ring, answer, set_limit](int error) {
    if (error != 0) {
      return answer(error);
    }
    srq->size.requests = ring.place.capacity();
    set_limit(answer, bytes_of(ring.mapping));
  });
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
