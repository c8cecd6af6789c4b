#include "verbena/host/preload/uverbs_file.hpp"

#include <fcntl.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_rxe.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "verbena/firmware/wire/verbs.hpp"
#include "verbena/firmware/wire/verbs_commands.hpp"
#include "verbena/host/bridge/dma.hpp"
#include "verbena/host/driver/uverbs/preload_abi.hpp"
#include "verbena/host/preload/dead_device.hpp"
#include "verbena/host/preload/empty_polls.hpp"
#include "verbena/host/preload/no_cancellation.hpp"
#include "verbena/host/preload/process.hpp"
#include "verbena/host/preload/simulated_clock.hpp"

namespace verbena::preload {
namespace {

using namespace bridge;
using driver::preload_abi::FlushReceives;
using driver::preload_abi::RangeUnmapped;

bool is_set_to(const char* variable, std::string_view value) {
  const char* found = std::getenv(variable);
  return found != nullptr && found == value;
}

template <class Command>
Command body_of(std::string_view data) {
  Command command;
  if (data.size() < sizeof(ib_uverbs_cmd_hdr) + sizeof command) {
    fail_with(EINVAL);
  }
  std::memcpy(&command, &data[sizeof(ib_uverbs_cmd_hdr)], sizeof command);
  return command;
}

std::uint32_t code_of(std::string_view command) {
  return command.size() < sizeof(ib_uverbs_cmd_hdr)
             ? ~0U
             : take_structure<ib_uverbs_cmd_hdr>(command).command;
}

// Linux's part starts a response and the provider's ends it, in the plain and the extended form.
template <class Core, class Provider>
std::pair<Core, Provider> parts_of(std::string_view response) {
  std::string_view end = response.substr(response.size() - sizeof(Provider));
  return {take_structure<Core>(response), take_structure<Provider>(end)};
}

template <class Body>
std::string command_of(const Body& body) {
  return bytes_of_structure(
             ib_uverbs_cmd_hdr{Body::kCommand, (sizeof(ib_uverbs_cmd_hdr) + sizeof body) / 4}) +
         bytes_of_structure(body);
}

// As Linux's ib_access_writable().
bool is_writable(std::uint32_t access) {
  using enum Access;
  return (access &
          (raw(kLocalWrite) | raw(kRemoteWrite) | raw(kRemoteAtomic) | raw(kBindWindow))) != 0;
}

}  // namespace

// Linux allows a process 65,530 mappings, and the provider makes one for each ring. Neighbours in a
// file count as one if they are also neighbours in memory. So each file is given an area far from
// the heap and the libraries, in which its rings lie as they do in the file.
void* UverbsFile::address_for_ring(int descriptor, off_t offset) {
  constexpr std::uint64_t kFirstArea = std::uint64_t{1} << 45;
  constexpr std::uint64_t kAreaBytes = std::uint64_t{1} << 37;
  constexpr unsigned kAreas = 256;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<void*>(kFirstArea + descriptor % kAreas * kAreaBytes + offset);
}

UverbsFile::UverbsFile(FabricConnection& connection)
    : DeviceFile(connection, Adopted{memfd_create(kRingFileName, MFD_CLOEXEC)}) {}

UverbsFile::~UverbsFile() {
  for (const auto& [handle, region] : regions_) {
    forget_region(&region, region.span);
  }
}

void UverbsFile::open(const std::string& name) {
  is_iwarp_ = name.starts_with("iwarp/");
  if (ftruncate(descriptor(), kMappableBytes) != 0) {
    fail_with(errno);
  }
  MemoryOffer offer{RingAddress{id()}.address()};
  const bool simulated_time = is_set_to(kClockVariable, "sim");
  if (simulated_time) {
    offer.clock = reinterpret_cast<std::uint64_t>(&shared_clock());
  }
  open_with_dma(name, offer);
  if (simulated_time) {
    start_simulated_clock();
  }
}

void UverbsFile::write(std::string_view data) {
  constexpr std::uint32_t kExtended = IB_USER_VERBS_CMD_FLAG_EXTENDED;
  switch (code_of(data)) {
    case IB_USER_VERBS_CMD_POST_SEND:
      // The requests are in the ring, so this is only the doorbell.
      if (body_of<ib_uverbs_post_send>(data).wr_count != 0) {
        fail_with(EINVAL);
      }
      return dead_ ? fail_with(EIO) : post_send(data);
    case IB_USER_VERBS_CMD_CREATE_QP:
    case kExtended | IB_USER_VERBS_EX_CMD_CREATE_QP:
      return create_qp(data);
    case IB_USER_VERBS_CMD_MODIFY_QP:
      return modify_qp(data);
    case IB_USER_VERBS_CMD_DESTROY_QP:
      return destroy_qp(data);
    case IB_USER_VERBS_CMD_CREATE_CQ:
    case kExtended | IB_USER_VERBS_EX_CMD_CREATE_CQ:
      return create_cq(data);
    case IB_USER_VERBS_CMD_RESIZE_CQ:
      return resize_cq(data);
    case IB_USER_VERBS_CMD_DESTROY_CQ:
      return destroy_cq(data);
    case IB_USER_VERBS_CMD_GET_CONTEXT:
    case IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL:
      return run_with_new_channel(data);
    case IB_USER_VERBS_CMD_REG_MR:
      return register_region(data);
    case IB_USER_VERBS_CMD_REREG_MR:
      return register_region_again(data);
    case IB_USER_VERBS_CMD_DEREG_MR:
      return deregister_region(data);
    default:
      run_command(data);
  }
}

// Under the simulated clock the program runs ahead of the fabric, so its doorbell says how many
// requests it is for, and the NIC takes no later one early.
void UverbsFile::post_send(std::string_view command) {
  auto post = body_of<ib_uverbs_post_send>(command);
  if (!takes_sends(QpHandle{post.qp_handle})) {
    fail_with(EINVAL);
  }
  note_progress();
  if (!traps_time_stamp_counter()) {
    return forward_write(command);
  }
  {
    const std::lock_guard lock(mutex_);
    Qp& qp = qps_.at(QpHandle{post.qp_handle});
    std::uint32_t producer = qp.producer;
    if (pread(descriptor(), &producer, sizeof producer, qp.producer_offset) < 0) {
      fail_with(errno);
    }
    post.wr_count = (producer - std::exchange(qp.producer, producer)) & qp.index_mask;
  }
  program_posted();
  forward_write(std::string(command.substr(0, sizeof(ib_uverbs_cmd_hdr))) +
                bytes_of_structure(post));
  note_busy();
}

bool UverbsFile::takes_sends(QpHandle qp) {
  const std::lock_guard lock(mutex_);
  const auto found = qps_.find(qp);
  return found != qps_.end() && found->second.takes_sends;
}

void UverbsFile::run_with_new_channel(std::string_view command) {
  const int channel = open_device("/dev/infiniband/events", O_RDONLY);
  if (channel < 0) {
    fail_with(errno);
  }
  try {
    run_command(command, channel);
  } catch (const std::exception&) {
    close(channel);
    throw;
  }
}

void UverbsFile::create_cq(std::string_view command) {
  const auto [made, ring] = parts_of<ib_uverbs_create_cq_resp, mminfo>(run_command(command));
  note_completion_queues(1);
  const std::lock_guard lock(mutex_);
  cq_rings_[made.cq_handle] = ring;
}

void UverbsFile::resize_cq(std::string_view command) {
  const mminfo ring = parts_of<std::uint64_t, mminfo>(run_command(command)).second;
  const std::lock_guard lock(mutex_);
  cq_rings_[body_of<ib_uverbs_resize_cq>(command).cq_handle] = ring;
}

void UverbsFile::destroy_cq(std::string_view command) {
  note_teardown();
  run_command(command);
  note_completion_queues(-1);
  const std::lock_guard lock(mutex_);
  cq_rings_.erase(body_of<ib_uverbs_destroy_cq>(command).cq_handle);
}

void UverbsFile::create_qp(std::string_view command) {
  const auto [made, rings] =
      parts_of<ib_uverbs_create_qp_resp, rxe_create_qp_resp>(run_command(command));
  // The extended header is longer than the plain command's address by one word of 8 bytes.
  const bool is_extended = (code_of(command) & IB_USER_VERBS_CMD_FLAG_EXTENDED) != 0;
  const auto asked =
      body_of<ib_uverbs_create_qp>(command.substr(is_extended ? sizeof(std::uint64_t) : 0));
  const std::lock_guard lock(mutex_);
  // The ring has one slot more than the requests that it holds.
  qps_[QpHandle{made.qp_handle}] = {
      static_cast<off_t>(rings.sq_mi.offset + offsetof(rxe_queue_buf, producer_index)),
      made.max_send_wr,
      0,
      false,
      made.qpn,
      {asked.send_cq_handle, asked.recv_cq_handle}};
  has_made_qp_ = true;
}

// An iWARP QP reaches RTS without a command, when it connects. As on cxgb4, sends wait for that.
void UverbsFile::modify_qp(std::string_view command) {
  const auto change = body_of<ib_uverbs_modify_qp>(command);
  const QpHandle qp{change.qp_handle};
  const QpState next{change.qp_state};
  run_command(command);
  if (const std::lock_guard lock(mutex_);
      (change.attr_mask & qp_attribute::kState) != 0 && qps_.contains(qp)) {
    qps_[qp].takes_sends = next >= (is_iwarp_ ? QpState::kInit : QpState::kRts);
    if (next == QpState::kReset) {
      failed_.erase(qp);
      for (const std::uint32_t cq : qps_[qp].cqs) {
        mark_completions_stale(descriptor(), cq_rings_.at(cq), qps_[qp].number);
      }
    }
  }
}

void UverbsFile::destroy_qp(std::string_view command) {
  const QpHandle qp{body_of<ib_uverbs_destroy_qp>(command).qp_handle};
  note_teardown();
  const auto forget = [&] {
    const std::lock_guard lock(mutex_);
    qps_.erase(qp);
    failed_.erase(qp);
  };
  try {
    run_command(command);
  } catch (const BridgeError&) {
    forget();  // it has gone with the simulator
    throw;
  }
  forget();
}

// The answer flushes the receives that were posted between the error and now.
std::string UverbsFile::qp_failed(std::uint32_t handle) {
  const std::lock_guard lock(mutex_);
  failed_.insert(QpHandle{handle});
  return command_of(FlushReceives{handle});
}

void UverbsFile::receive_posted(QpHandle qp) {
  if (const std::lock_guard lock(mutex_); !failed_.contains(qp)) {
    return;
  }
  const NoCancellation guard;
  try {
    forward_write(command_of(FlushReceives{raw(qp)}));
    note_busy();
  } catch (const BridgeError&) {
    // The simulator has gone, which the next poll reports.
  }
}

void UverbsFile::register_region(std::string_view command) {
  const auto asked = body_of<ib_uverbs_reg_mr>(command);
  const Region region{{asked.start, asked.start + asked.length}, is_writable(asked.access_flags)};
  check_pinnable(region.span, region.is_writable);
  const std::string response = run_command(command);
  std::string_view made = response;
  add_region(take_structure<ib_uverbs_reg_mr_resp>(made).mr_handle, region);
}

void UverbsFile::register_region_again(std::string_view command) {
  const auto asked = body_of<ib_uverbs_rereg_mr>(command);
  Region region;
  if (const std::lock_guard lock(mutex_); regions_.contains(asked.mr_handle)) {
    region = regions_[asked.mr_handle];
  }
  const bool moves = (asked.flags & IBV_REREG_MR_CHANGE_TRANSLATION) != 0;
  if (moves) {
    region.span = {asked.start, asked.start + asked.length};
  }
  if ((asked.flags & IBV_REREG_MR_CHANGE_ACCESS) != 0) {
    region.is_writable = is_writable(asked.access_flags);
  }
  check_pinnable(region.span, region.is_writable);
  run_command(command);
  if (moves) {
    remove_region(asked.mr_handle);
    add_region(asked.mr_handle, region);
  } else {
    const std::lock_guard lock(mutex_);
    regions_[asked.mr_handle] = region;
  }
}

void UverbsFile::deregister_region(std::string_view command) {
  run_command(command);
  remove_region(body_of<ib_uverbs_dereg_mr>(command).mr_handle);
}

void UverbsFile::add_region(std::uint32_t handle, const Region& region) {
  std::unique_lock lock(mutex_);
  const Region& stored = regions_[handle] = region;
  lock.unlock();
  watch_region(&stored, region.span, [weak = weak_from_this(), handle](MemorySpan gone) {
    try {
      if (const std::shared_ptr<UverbsFile> file = weak.lock()) {
        file->run_command(command_of(RangeUnmapped{gone.start, gone.end - gone.start, handle}));
      }
    } catch (const std::runtime_error&) {
      // The region has gone meanwhile, or the device has.
    }
  });
}

void UverbsFile::remove_region(std::uint32_t handle) {
  std::unique_lock lock(mutex_);
  const auto removed = regions_.extract(handle);
  lock.unlock();
  if (removed) {
    forget_region(&removed.mapped(), removed.mapped().span);
  }
}

// A program that keeps a queue pair may be waiting for its work, which nothing can complete now.
void UverbsFile::connection_lost() {
  dead_ = true;
  if (has_made_qp_) {
    end_program_if([weak = weak_from_this()] {
      const std::shared_ptr<UverbsFile> file = weak.lock();
      if (!file) {
        return false;
      }
      const std::lock_guard lock(file->mutex_);
      return !file->qps_.empty();
    });
  }
}

}  // namespace verbena::preload
