#include "verbena/host/preload/uverbs_file.hpp"

#include <fcntl.h>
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
#include "verbena/host/preload/dead_device.hpp"
#include "verbena/host/preload/no_cancellation.hpp"
#include "verbena/host/preload/process.hpp"
#include "verbena/host/preload/simulated_clock.hpp"

namespace verbena::preload {
namespace {

using namespace bridge;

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

// Linux would fail to pin the pages.
void check_mapped(const ib_uverbs_reg_mr& region) {
  const std::uint64_t slack = region.start % getpagesize();
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void* first_page = reinterpret_cast<void*>(region.start - slack);
  if (region.length > 0 && msync(first_page, region.length + slack, MS_ASYNC) != 0) {
    fail_with(EFAULT);
  }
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

void UverbsFile::open(const std::string& name) {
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
  std::string_view start = data;
  switch (data.size() < sizeof(ib_uverbs_cmd_hdr)
              ? ~0U
              : take_structure<ib_uverbs_cmd_hdr>(start).command) {
    case IB_USER_VERBS_CMD_POST_SEND:
      // The requests are in the ring, so this is only the doorbell.
      if (body_of<ib_uverbs_post_send>(data).wr_count != 0) {
        fail_with(EINVAL);
      }
      return dead_ ? fail_with(EIO) : post_send(data);
    case IB_USER_VERBS_CMD_CREATE_QP:
      return create_qp(data);
    case IB_USER_VERBS_CMD_MODIFY_QP:
      return modify_qp(data);
    case IB_USER_VERBS_CMD_DESTROY_QP:
      return destroy_qp(data);
    case IB_USER_VERBS_CMD_DESTROY_CQ:
      note_teardown();
      return run_command(data);
    case IB_USER_VERBS_CMD_GET_CONTEXT:
    case IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL:
      return run_with_new_channel(data);
    case IB_USER_VERBS_CMD_REG_MR:
      check_mapped(body_of<ib_uverbs_reg_mr>(data));
      [[fallthrough]];
    default:
      run_command(data);
  }
}

// Under the simulated clock the program runs ahead of the fabric, so its doorbell says how many
// requests it is for, and the NIC takes no later one early.
void UverbsFile::post_send(std::string_view command) {
  if (!traps_time_stamp_counter()) {
    return ring_doorbell(command);
  }
  auto post = body_of<ib_uverbs_post_send>(command);
  if (const std::lock_guard lock(mutex_); send_rings_.contains(QpHandle{post.qp_handle})) {
    SendRing& ring = send_rings_[QpHandle{post.qp_handle}];
    std::uint32_t producer = ring.producer;
    if (pread(descriptor(), &producer, sizeof producer, ring.producer_offset) < 0) {
      fail_with(errno);
    }
    post.wr_count = (producer - std::exchange(ring.producer, producer)) & ring.index_mask;
  }
  ring_doorbell(std::string(command.substr(0, sizeof(ib_uverbs_cmd_hdr))) +
                bytes_of_structure(post));
}

void UverbsFile::ring_doorbell(std::string_view command) {
  if (traps_time_stamp_counter()) {
    program_posted();
  }
  forward_write(command);
  if (traps_time_stamp_counter()) {
    note_busy();
  }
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

void UverbsFile::create_qp(std::string_view command) {
  run_command(command);
  struct {
    ib_uverbs_create_qp_resp qp;
    rxe_create_qp_resp rings;
  } response{};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  std::memcpy(&response, reinterpret_cast<void*>(body_of<std::uint64_t>(command)), sizeof response);
  const ib_uverbs_create_qp_resp& made = response.qp;
  const std::lock_guard lock(mutex_);
  // The ring has one slot more than the requests that it holds.
  send_rings_[QpHandle{made.qp_handle}] = {
      static_cast<off_t>(response.rings.sq_mi.offset + offsetof(rxe_queue_buf, producer_index)),
      made.max_send_wr};
  numbers_[QpHandle{made.qp_handle}] = Qpn{made.qpn};
  handles_[Qpn{made.qpn}] = QpHandle{made.qp_handle};
  has_made_qp_ = true;
}

void UverbsFile::modify_qp(std::string_view command) {
  const auto change = body_of<ib_uverbs_modify_qp>(command);
  const QpHandle qp{change.qp_handle};
  const QpState next{change.qp_state};
  if ((change.attr_mask & qp_attribute::kState) == 0) {
    return run_command(command);
  }
  // On iWARP, SQD closes the connection. It is refused if the peer's close has already failed the
  // QP.
  const bool leads_to_error = next == QpState::kError || next == QpState::kSqd;
  if (const std::lock_guard lock(mutex_); leads_to_error && numbers_.contains(qp)) {
    start_flushing(qp);
  }
  run_command(command);
  if (const std::lock_guard lock(mutex_); !leads_to_error) {
    flushing_.erase(qp);
  }
}

void UverbsFile::destroy_qp(std::string_view command) {
  const QpHandle qp{body_of<ib_uverbs_destroy_qp>(command).qp_handle};
  note_teardown();
  const std::lock_guard lock(mutex_);
  const auto forget = [&] {
    if (const auto number = numbers_.extract(qp)) {
      handles_.erase(number.mapped());
      flushing_.erase(qp);
      send_rings_.erase(qp);
    }
  };
  try {
    run_command(command);
  } catch (const BridgeError&) {
    forget();  // it has gone with the simulator
    throw;
  }
  forget();
}

void UverbsFile::receive_posted(QpHandle qp) {
  const std::lock_guard lock(mutex_);
  if (flushing_.contains(qp)) {
    ring_for_flush(qp);
  }
}

void UverbsFile::completion_failed(Qpn qp) {
  const std::lock_guard lock(mutex_);
  if (const auto found = handles_.find(qp); found != handles_.end()) {
    start_flushing(found->second);
  }
}

// The queue pair may have failed earlier, and have been given receives since.
void UverbsFile::start_flushing(QpHandle qp) {
  if (flushing_.insert(qp).second) {
    ring_for_flush(qp);
  }
}

void UverbsFile::ring_for_flush(QpHandle qp) {
  const NoCancellation guard;
  const ib_uverbs_cmd_hdr header{IB_USER_VERBS_CMD_POST_SEND,
                                 (sizeof header + sizeof(ib_uverbs_post_send)) / 4};
  try {
    ring_doorbell(bytes_of_structure(header) +
                  bytes_of_structure(ib_uverbs_post_send{.qp_handle = raw(qp)}));
  } catch (const BridgeError&) {
    // The simulator has gone, which the next poll reports.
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
      return !file->numbers_.empty();
    });
  }
}

}  // namespace verbena::preload
