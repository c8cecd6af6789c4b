#include "verbena/host/driver/uverbs/uverbs_file.hpp"

#include "verbena/host/driver/uverbs/attributes.hpp"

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

// DMA stops at once. The contexts follow, newest first, as an object uses only older ones.
UverbsFile::~UverbsFile() {
  if (async_events_) {
    verbs_.close(space_);
  }
  while (!objects_->empty()) {
    const auto newest = objects_->extract(std::prev(objects_->end()));
    if (const auto context = std::dynamic_pointer_cast<Context>(newest.mapped())) {
      context->async_events.finish();
      context->completion_events.finish();
      verbs_.submit(command::Destroy{context->number, context->kind},
                    [context](int /*error*/, const command::Destroy& /*done*/) {});
    }
  }
}

void UverbsFile::write(wire::ConstBytes data) {
  const Request request(data, {}, {});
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
  static const std::map<std::uint32_t, Handler> handlers{
      {IB_USER_VERBS_CMD_QUERY_DEVICE, {&UverbsFile::query_device, true}},
      {IB_USER_VERBS_CMD_QUERY_PORT, {&UverbsFile::query_port, true}},
      {IB_USER_VERBS_CMD_ALLOC_PD, {&UverbsFile::alloc_pd}},
      {IB_USER_VERBS_CMD_DEALLOC_PD, {&UverbsFile::dealloc_pd, true}},
      {IB_USER_VERBS_CMD_REG_MR, {&UverbsFile::reg_mr}},
      {IB_USER_VERBS_CMD_DEREG_MR, {&UverbsFile::dereg_mr, true}},
      {IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, {&UverbsFile::create_comp_channel}},
      {IB_USER_VERBS_CMD_CREATE_CQ, {&UverbsFile::create_cq}},
      {IB_USER_VERBS_CMD_REQ_NOTIFY_CQ, {&UverbsFile::req_notify_cq}},
      {IB_USER_VERBS_CMD_DESTROY_CQ, {&UverbsFile::destroy_cq, true}},
      {IB_USER_VERBS_CMD_CREATE_SRQ, {&UverbsFile::create_srq}},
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
  request.answer<ib_uverbs_query_device_resp>()(0, device_attributes(state_, kind_));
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
  request.answer<>()(0);
}

void UverbsFile::reg_mr(const Request& request) {
  constexpr std::uint32_t kRights = 0xF;
  constexpr std::uint32_t kZeroBasedOrOnDemand = 0x60;
  constexpr std::uint32_t kHints = 0x3FF0'0090;  // Linux's optional range, huge pages and windows
  constexpr std::uint64_t kPageOffset = 0xFFF;
  const auto in = request.body<ib_uverbs_reg_mr>();
  const Answer answer = request.answer<ib_uverbs_reg_mr_resp>();
  const auto domain = get<Domain>(in.pd_handle);
  require((in.access_flags & kZeroBasedOrOnDemand) == 0, EOPNOTSUPP);
  require((in.access_flags & ~(kRights | kHints)) == 0);
  require(((in.start ^ in.hca_va) & kPageOffset) == 0 && in.length != 0);
  require(in.length - 1 <= ~in.start);
  // Linux would pin every page. Looking at both ends catches the common mistakes.
  std::array<std::uint8_t, 1> probe{};
  const std::shared_ptr<HostMemory> memory = process_.memory();
  require(memory->read(in.start, probe) && memory->read(in.start + in.length - 1, probe), EFAULT);

  const auto region = make<MemoryRegion>();
  region->use(domain);
  const std::uint32_t key = raw(region->number);
  create(region,
         command::CreateRegion{region->number, space_, domain->number,
                               static_cast<std::uint8_t>(in.access_flags & kRights), in.start,
                               in.length, in.hca_va},
         answer, bytes_of(ib_uverbs_reg_mr_resp{next_handle_, key, key}));
}

void UverbsFile::dereg_mr(const Request& request) {
  const Handle handle = request.body<ib_uverbs_dereg_mr>().mr_handle;
  destroy(handle, get<MemoryRegion>(handle), request.answer<>());
}

UverbsFile::Handle UverbsFile::add(std::shared_ptr<Object> object) {
  objects_->emplace(next_handle_, std::move(object));
  return next_handle_++;
}

// Firmware refuses only if a reset has destroyed the context already.
void UverbsFile::destroy(Handle handle, const std::shared_ptr<Context>& context,
                         const Answer& answer, std::string (*response)(Context&)) {
  require(context->users == 0, EBUSY);
  objects_->erase(handle);
  verbs_.submit(command::Destroy{context->number, context->kind},
                [context, answer, response](int /*error*/, const command::Destroy& /*done*/) {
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
