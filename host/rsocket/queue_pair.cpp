#include "verbena/host/rsocket/queue_pair.hpp"

#include <arpa/inet.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace verbena::rsocket {
namespace {

// A failed completion has no opcode, so its id must tell which queue it is from.
constexpr std::uint64_t kReceiveId = 1ULL << 32;
constexpr std::uint32_t kInlineBytes = 64;
constexpr std::size_t kMessageBytes = sizeof(std::uint32_t);

// For the verbs that return an errno.
void check_status(int status) {
  require(status == 0, status > 0 ? status : EIO);
}

std::uint8_t* map_pages(std::size_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(pages != MAP_FAILED, ENOMEM);
  return static_cast<std::uint8_t*>(pages);
}

}  // namespace

Buffer::Buffer(ibv_pd* domain, std::size_t size, int access)
    : pages_(map_pages(size), Unmapper{size}),
      region_(checked(ibv_reg_mr(domain, pages_.get(), size, access))) {}

void Buffer::Unmapper::operator()(std::uint8_t* pages) const {
  munmap(pages, size);
}

ibv_sge Buffer::local(std::size_t offset, std::size_t size) const {
  const Sge sge = remote(offset, size);
  return {.addr = sge.address, .length = sge.length, .lkey = region_->lkey};
}

Sge Buffer::remote(std::size_t offset, std::size_t size) const {
  return {reinterpret_cast<std::uintptr_t>(pages_.get()) + offset, region_->rkey,
          static_cast<std::uint32_t>(size)};
}

QueuePair::QueuePair(rdma_cm_id* id, std::uint32_t receive_depth)
    : domain_(checked(ibv_alloc_pd(id->verbs))),
      channel_(checked(ibv_create_comp_channel(id->verbs))) {
  make_nonblocking(channel_->fd);
  ibv_device_attr device{};
  check_status(ibv_query_device(id->verbs, &device));
  receive_depth_ = std::min<std::uint32_t>(receive_depth, device.max_qp_wr);
  if (id->verbs->device->transport_type == IBV_TRANSPORT_IWARP) {
    inbox_.emplace(domain_.get(), receive_depth_ * kMessageBytes, IBV_ACCESS_LOCAL_WRITE);
  }
  const std::uint32_t send_requests = inbox_ ? 2 * kSendDepth : kSendDepth;
  completions_.reset(checked(ibv_create_cq(
      id->verbs, static_cast<int>(send_requests + receive_depth_), nullptr, channel_.get(), 0)));

  ibv_qp_init_attr attributes{.send_cq = completions_.get(),
                              .recv_cq = completions_.get(),
                              .cap = {.max_send_wr = send_requests,
                                      .max_recv_wr = receive_depth_,
                                      .max_send_sge = 1,
                                      .max_recv_sge = 1,
                                      .max_inline_data = kInlineBytes},
                              .qp_type = IBV_QPT_RC};
  checked(rdma_create_qp(id, domain_.get(), &attributes));
  id_.reset(id);
  max_inline_ = attributes.cap.max_inline_data;
  for (std::uint32_t i = 0; i < receive_depth_; ++i) {
    post_receive(i);
  }
}

void QueuePair::post(Write write) {
  const std::uint32_t word = write.message ? encode_message(*write.message).value() : 0;
  ibv_send_wr request{};
  request.wr_id = write.tag;
  request.opcode = IBV_WR_RDMA_WRITE;
  request.send_flags = IBV_SEND_SIGNALED;
  if (write.source.length != 0) {
    request.sg_list = &write.source;
    request.num_sge = 1;
    request.send_flags |= write.source.length <= max_inline_ ? IBV_SEND_INLINE : 0;
  }
  request.wr.rdma.remote_addr = write.address;
  request.wr.rdma.rkey = write.key;

  // In the host's byte order, as stock rsockets have it.
  ibv_sge word_place{.addr = reinterpret_cast<std::uintptr_t>(&word), .length = sizeof word};
  ibv_send_wr send{.wr_id = write.tag,
                   .sg_list = &word_place,
                   .num_sge = 1,
                   .opcode = IBV_WR_SEND,
                   .send_flags = IBV_SEND_SIGNALED | IBV_SEND_INLINE};
  ibv_send_wr* first = &request;
  if (write.message && inbox_) {
    request.send_flags &= ~IBV_SEND_SIGNALED;
    request.next = &send;
    first = write.source.length != 0 ? &request : &send;
  } else if (write.message) {
    request.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
    request.imm_data = htonl(word);
  }
  ibv_send_wr* refused = nullptr;
  check_status(ibv_post_send(id_->qp, first, &refused));
  ++in_flight_;
  next_slot_ = (next_slot_ + 1) % kSendDepth;
}

std::optional<Completion> QueuePair::poll() {
  ibv_wc entry{};
  const int count = ibv_poll_cq(completions_.get(), 1, &entry);
  require(count >= 0, EIO);
  if (count == 0) {
    return std::nullopt;
  }
  Completion completion{.status = entry.status, .tag = static_cast<std::uint32_t>(entry.wr_id)};
  if ((entry.wr_id & kReceiveId) == 0) {
    // An unsignaled write that fails completes too.
    in_flight_ -= in_flight_ > 0 ? 1 : 0;
  } else if (entry.status == IBV_WC_SUCCESS) {
    completion.message = take_message(entry);
    completion.bytes = inbox_ ? std::nullopt : std::optional(entry.byte_len);
    post_receive(completion.tag);
  }
  return completion;
}

Message QueuePair::take_message(const ibv_wc& entry) {
  if (!inbox_) {
    require(entry.opcode == IBV_WC_RECV_RDMA_WITH_IMM, EPROTO);
    return decode_message(ntohl(entry.imm_data));
  }
  require(entry.byte_len == kMessageBytes, EPROTO);
  std::uint32_t word = 0;
  std::memcpy(&word, &inbox_->bytes()[(entry.wr_id & ~kReceiveId) * kMessageBytes], sizeof word);
  return decode_message(word);
}

void QueuePair::arm() {
  if (!armed_) {
    check_status(ibv_req_notify_cq(completions_.get(), 0));
    armed_ = true;
  }
}

void QueuePair::take_event() {
  ibv_cq* queue = nullptr;
  void* context = nullptr;
  if (ibv_get_cq_event(channel_.get(), &queue, &context) == 0) {
    ibv_ack_cq_events(queue, 1);
    armed_ = false;
  } else {
    require(errno == EAGAIN || errno == EINTR, ENETDOWN);
  }
}

void QueuePair::post_receive(std::uint32_t slot) {
  ibv_sge word = inbox_ ? inbox_->local(slot * kMessageBytes, kMessageBytes) : ibv_sge{};
  ibv_recv_wr request{.wr_id = kReceiveId | slot, .sg_list = &word, .num_sge = inbox_ ? 1 : 0};
  ibv_recv_wr* refused = nullptr;
  check_status(ibv_post_recv(id_->qp, &request, &refused));
}

}  // namespace verbena::rsocket
