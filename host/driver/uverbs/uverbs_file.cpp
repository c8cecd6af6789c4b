#include "verbena/host/driver/uverbs/uverbs_file.hpp"

#include <algorithm>

#include "verbena/host/driver/uverbs/attributes.hpp"
#include "verbena/host/driver/uverbs/preload_abi.hpp"

namespace verbena::driver {

UverbsFile::UverbsFile(const Opening& opening)
    : clock_(opening.driver.device),
      device_(*opening.driver.device.queues()),
      state_(opening.driver.state),
      verbs_(opening.driver.verbs),
      process_(opening.process),
      descriptor_(opening.descriptor),
      kind_(opening.device),
      rings_(std::make_shared<RingSpace>(process_.memory(), opening.mappable_base)) {}

// DMA stops at once. The contexts follow, newest first, as an object uses only older ones. The
// exception is a window, which may be bound to any region, so windows go before all else.
UverbsFile::~UverbsFile() {
  if (async_events_) {
    verbs_.close(space_);
  }
  std::vector<std::shared_ptr<Context>> contexts;
  for (const auto& [handle, object] : *objects_) {
    if (auto context = std::dynamic_pointer_cast<Context>(object)) {
      contexts.push_back(std::move(context));
    }
  }
  std::ranges::reverse(contexts);
  objects_->clear();
  std::ranges::stable_partition(
      contexts, [](const auto& context) { return context->kind == ContextKind::kWindow; });
  for (const std::shared_ptr<Context>& context : contexts) {
    context->file_closed();
    verbs_.submit(command::Destroy{context->number, context->kind},
                  [context](int /*error*/, const command::Destroy& /*done*/) {});
  }
}

void UverbsFile::write(wire::ConstBytes data) {
  const Request request(data, {}, {});
  if (request.command() == preload_abi::FlushReceives::kCommand) {
    if (const Handle qp = request.body<preload_abi::FlushReceives>().qp_handle;
        objects_->contains(qp)) {
      device_.ring_doorbell(get<Qp>(qp)->number, 0);
    }
    return;
  }
  const auto post = request.body<ib_uverbs_post_send>();
  require(request.command() == IB_USER_VERBS_CMD_POST_SEND);
  // The requests are in the ring. Under `--clock sim` the preload counts them, as the program may
  // have posted many more by the simulated time of this doorbell.
  const auto ring = [&nic = device_, qp = get<Qp>(post.qp_handle)->number, count = post.wr_count] {
    nic.ring_doorbell(qp, count);
  };
  if (const Picoseconds time = process_.post(post.wr_count); time > clock_.now()) {
    clock_.call_at(time, ring);
  } else {
    ring();
  }
}

void UverbsFile::command(wire::ConstBytes data, Descriptor channel, Done done) {
  struct Handler {
    void (UverbsFile::*serve)(const Request&);
    bool after_reset = false;  // a program must still be able to tidy up
  };
  constexpr std::uint32_t kExtended = IB_USER_VERBS_CMD_FLAG_EXTENDED;
  static const std::map<std::uint32_t, Handler> handlers{
      {kExtended | IB_USER_VERBS_EX_CMD_QUERY_DEVICE, {&UverbsFile::query_device, true}},
      {kExtended | IB_USER_VERBS_EX_CMD_CREATE_CQ, {&UverbsFile::create_cq}},
      {kExtended | IB_USER_VERBS_EX_CMD_CREATE_QP, {&UverbsFile::create_qp}},
      {preload_abi::RangeUnmapped::kCommand, {&UverbsFile::range_unmapped}},
      {IB_USER_VERBS_CMD_QUERY_DEVICE, {&UverbsFile::query_device, true}},
      {IB_USER_VERBS_CMD_QUERY_PORT, {&UverbsFile::query_port, true}},
      {IB_USER_VERBS_CMD_ALLOC_PD, {&UverbsFile::alloc_pd}},
      {IB_USER_VERBS_CMD_DEALLOC_PD, {&UverbsFile::dealloc_pd, true}},
      {IB_USER_VERBS_CMD_REG_MR, {&UverbsFile::reg_mr}},
      {IB_USER_VERBS_CMD_DEREG_MR, {&UverbsFile::dereg_mr, true}},
      {IB_USER_VERBS_CMD_REREG_MR, {&UverbsFile::rereg_mr}},
      {IB_USER_VERBS_CMD_ALLOC_MW, {&UverbsFile::alloc_mw}},
      {IB_USER_VERBS_CMD_DEALLOC_MW, {&UverbsFile::dealloc_mw, true}},
      {IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, {&UverbsFile::create_comp_channel}},
      {IB_USER_VERBS_CMD_CREATE_CQ, {&UverbsFile::create_cq}},
      {IB_USER_VERBS_CMD_RESIZE_CQ, {&UverbsFile::resize_cq}},
      {IB_USER_VERBS_CMD_REQ_NOTIFY_CQ, {&UverbsFile::req_notify_cq}},
      {IB_USER_VERBS_CMD_DESTROY_CQ, {&UverbsFile::destroy_cq, true}},
      {IB_USER_VERBS_CMD_CREATE_SRQ, {&UverbsFile::create_srq}},
      {IB_USER_VERBS_CMD_CREATE_XSRQ, {&UverbsFile::create_xsrq}},
      {IB_USER_VERBS_CMD_MODIFY_SRQ, {&UverbsFile::modify_srq}},
      {IB_USER_VERBS_CMD_QUERY_SRQ, {&UverbsFile::query_srq}},
      {IB_USER_VERBS_CMD_DESTROY_SRQ, {&UverbsFile::destroy_srq, true}},
      {IB_USER_VERBS_CMD_CREATE_QP, {&UverbsFile::create_qp}},
      {IB_USER_VERBS_CMD_MODIFY_QP, {&UverbsFile::modify_qp}},
      {IB_USER_VERBS_CMD_QUERY_QP, {&UverbsFile::query_qp}},
      {IB_USER_VERBS_CMD_DESTROY_QP, {&UverbsFile::destroy_qp, true}},
      {IB_USER_VERBS_CMD_ATTACH_MCAST, {&UverbsFile::attach_mcast}},
      {IB_USER_VERBS_CMD_DETACH_MCAST, {&UverbsFile::detach_mcast, true}},
      {IB_USER_VERBS_CMD_CREATE_AH, {&UverbsFile::create_ah}},
      {IB_USER_VERBS_CMD_DESTROY_AH, {&UverbsFile::destroy_ah, true}}};

  const Request request(data, channel, std::move(done));
  if (request.command() == IB_USER_VERBS_CMD_GET_CONTEXT) {
    return get_context(request);
  }
  const auto handler = handlers.find(request.command());
  require(handler != handlers.end(), EOPNOTSUPP);
  require(async_events_ != nullptr);
  require(handler->second.after_reset || verbs_.is_open(space_), EIO);
  (this->*handler->second.serve)(request);
}

// The preload takes a readable uverbs file for a dead one, and then fails posts and empty polls.
void UverbsFile::chip_was_reset() {
  process_.set_readable(descriptor_, true);
  for (const auto& [descriptor, channel] : completion_channels_) {
    if (const auto queue = channel.lock()) {
      queue->end();
    }
  }
}

void UverbsFile::get_context(const Request& request) {
  const Answer answer = request.answer<ib_uverbs_get_context_resp>();
  require(async_events_ == nullptr);
  async_events_ = channel(request.channel());
  space_ = verbs_.open(process_.memory(), async_events_, [this] { chip_was_reset(); });
  answer(0, bytes_of(ib_uverbs_get_context_resp{.async_fd = raw(request.channel()),
                                                .num_comp_vectors = 1}));
}

void UverbsFile::query_device(const Request& request) {
  request.answer<ib_uverbs_query_device_resp>()(
      0, request.core_response(device_attributes(state_, kind_), extended_attributes(kind_)));
}

void UverbsFile::query_port(const Request& request) {
  const std::uint8_t port = request.body<ib_uverbs_query_port>().port_num;
  check_port(port);
  request.answer<ib_uverbs_query_port_resp>()(0,
                                              port_attributes(state_.ports().at(PortNumber{port})));
}

void UverbsFile::alloc_pd(const Request& request) {
  const Answer answer = request.answer<ib_uverbs_alloc_pd_resp>();
  require(domain_count_ < kMaxDomains, ENOMEM);
  ++domain_count_;
  auto domain = std::make_shared<Domain>();
  domain->number = verbs_.new_domain();
  answer(0, bytes_of(ib_uverbs_alloc_pd_resp{.pd_handle = add(std::move(domain))}));
}

void UverbsFile::dealloc_pd(const Request& request) {
  const Handle handle = request.body<ib_uverbs_dealloc_pd>().pd_handle;
  require(get<Domain>(handle)->users == 0, EBUSY);
  objects_->erase(handle);
  --domain_count_;
  request.acknowledgement()(0);
}

UverbsFile::Handle UverbsFile::add(std::shared_ptr<Object> object) {
  objects_->emplace(next_handle_, std::move(object));
  return next_handle_++;
}

// Firmware refuses a region that has a window bound to it, and all that a reset has destroyed.
void UverbsFile::destroy(Handle handle, const std::shared_ptr<Context>& context,
                         const Answer& answer, std::string (*response)(Context&)) {
  require(context->users == 0, EBUSY);
  objects_->erase(handle);
  verbs_.submit(command::Destroy{context->number, context->kind},
                [context, answer, response, handle, space = space_,
                 objects = std::weak_ptr(objects_)](int error, const command::Destroy& /*done*/) {
                  if (const auto table = objects.lock();
                      table && error != 0 && context->device.is_open(space)) {
                    table->emplace(handle, context);
                    return answer(error);
                  }
                  context->stop_using();
                  answer(0, response != nullptr ? response(*context) : std::string());
                });
}

std::shared_ptr<EventFile::Queue> UverbsFile::channel(Descriptor descriptor) const {
  const auto* file = dynamic_cast<EventFile*>(process_.file(descriptor));
  require(file != nullptr, EBADF);
  return file->queue();
}

void UverbsFile::check_port(std::uint8_t port) const {
  require(state_.ports().contains(PortNumber{port}));
}

}  // namespace verbena::driver
