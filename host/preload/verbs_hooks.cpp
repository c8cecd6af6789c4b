// The provider's calls that work on its rings alone, and so make no system call to hook.

#include <infiniband/verbs.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "verbena/host/preload/dead_device.hpp"
#include "verbena/host/preload/empty_polls.hpp"
#include "verbena/host/preload/hook.hpp"
#include "verbena/host/preload/process.hpp"
#include "verbena/host/preload/simulated_clock.hpp"
#include "verbena/host/preload/uverbs_file.hpp"

using namespace verbena::preload;

namespace {

// The provider's own functions.
struct {
  decltype(ibv_context_ops::poll_cq) poll_cq;
  decltype(ibv_context_ops::post_send) post_send;
  decltype(ibv_context_ops::post_recv) post_recv;
  decltype(verbs_context::create_cq_ex) create_cq_ex;
  decltype(ibv_cq_ex::start_poll) start_poll;
  decltype(ibv_cq_ex::next_poll) next_poll;
} provider;

// The library may have been loaded for one module alone, as under Python.
template <class Function>
Function* library_function(const char* name) {
  void* library = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_NOLOAD);
  return reinterpret_cast<Function*>(dlsym(library != nullptr ? library : RTLD_NEXT, name));
}

// `poll` returns whether it found something. False if it did not, and the device is dead.
template <class Poll>
bool poll_unless_dead(ibv_context* context, Poll poll) {
  const std::shared_ptr<UverbsFile> file = uverbs_file(context->cmd_fd);
  // Read before the ring, as a reset flushes work into the ring before it marks the device dead.
  const bool dead = file && file->is_dead();
  const std::uint64_t notices = notice_count();
  if (poll()) {
    note_progress();
  } else if (dead) {
    note_failed_wait();
    errno = EIO;
    return false;
  } else {
    note_empty_poll(notices);
    // When its peer has disconnected, rrecv() polls and returns 0. If errno still holds the EAGAIN
    // of an earlier call, rstream takes that for "no data yet", and tries again for ever.
    errno = 0;
  }
  return true;
}

// By its bytes, as the mark is no value of the enumeration.
bool is_stale(const ibv_wc_status& status) {
  return std::memcmp(&status, &kStaleStatus, sizeof status) == 0;
}

int poll_cq(ibv_cq* queue, int most, ibv_wc* completions) {
  int found = 0;
  const auto poll = [&] {
    for (int taken = 0; found == 0 && (taken = provider.poll_cq(queue, most, completions)) > 0;) {
      found = static_cast<int>(
          std::remove_if(completions, completions + taken,
                         [](const ibv_wc& each) { return is_stale(each.status); }) -
          completions);
    }
    return found > 0;
  };
  return poll_unless_dead(queue->context, poll) ? found : -EIO;
}

// The provider's next_poll() ends the poll by itself when it finds no more.
int skip_stale(ibv_cq_ex* queue, int error) {
  while (error == 0 && is_stale(queue->status)) {
    error = provider.next_poll(queue);
  }
  return error;
}

int next_poll(ibv_cq_ex* queue) {
  return skip_stale(queue, provider.next_poll(queue));
}

int start_poll(ibv_cq_ex* queue, ibv_poll_cq_attr* attributes) {
  int error = 0;
  const auto poll = [&] {
    return (error = skip_stale(queue, provider.start_poll(queue, attributes))) != ENOENT;
  };
  return poll_unless_dead(queue->context, poll) ? error : EIO;
}

ibv_cq_ex* create_cq_ex(ibv_context* context, ibv_cq_init_attr_ex* attributes) {
  ibv_cq_ex* const queue = provider.create_cq_ex(context, attributes);
  if (queue != nullptr) {
    provider.start_poll = std::exchange(queue->start_poll, start_poll);
    provider.next_poll = std::exchange(queue->next_poll, next_poll);
  }
  return queue;
}

// The provider would leave a request in the ring whose doorbell is refused.
int post_send(ibv_qp* qp, ibv_send_wr* requests, ibv_send_wr** refused) {
  const std::shared_ptr<UverbsFile> file = uverbs_file(qp->context->cmd_fd);
  if (file && refused != nullptr && !file->is_dead() &&
      !file->takes_sends(UverbsFile::QpHandle{qp->handle})) {
    *refused = requests;
    return EINVAL;
  }
  return provider.post_send(qp, requests, refused);
}

int post_recv(ibv_qp* qp, ibv_recv_wr* requests, ibv_recv_wr** refused) {
  const int error = provider.post_recv(qp, requests, refused);
  if (const std::shared_ptr<UverbsFile> file = uverbs_file(qp->context->cmd_fd)) {
    file->receive_posted(UverbsFile::QpHandle{qp->handle});
  }
  return error;
}

}  // namespace

VERBENA_HOOK(ibv_context*, ibv_open_device, (ibv_device * device)) {
  ibv_context* const context =
      library_function<decltype(hook_ibv_open_device)>("ibv_open_device")(device);
  if (context != nullptr) {
    provider.poll_cq = std::exchange(context->ops.poll_cq, poll_cq);
    provider.post_send = std::exchange(context->ops.post_send, post_send);
    provider.post_recv = std::exchange(context->ops.post_recv, post_recv);
    provider.create_cq_ex = std::exchange(verbs_get_ctx(context)->create_cq_ex, create_cq_ex);
  }
  return context;
}

// The provider and UCX hold spin locks across polls and commands, which here may give up the core.
// A thread that spun for such a lock would keep its holder and the simulator from running.
VERBENA_HOOK(int, pthread_spin_lock, (pthread_spinlock_t * lock)) {
  constexpr unsigned kTriesBeforeSleep = 32;
  for (unsigned tries = 1; pthread_spin_trylock(lock) != 0; ++tries) {
    // Under the simulated clock, a program that sleeps lets the fabric's time go on.
    if (const timespec nap{0, 1}; tries > kTriesBeforeSleep && !traps_time_stamp_counter()) {
      syscall(SYS_nanosleep, &nap, nullptr);
    } else {
      sched_yield();
    }
  }
  return 0;
}

// The rxe provider lacks this call, so we send its command in the way that other providers do.
VERBENA_HOOK(int, ibv_rereg_mr,
             (ibv_mr * region, int flags, ibv_pd* domain, void* address, size_t length,
              int access)) {
  const bool moves = (flags & IBV_REREG_MR_CHANGE_TRANSLATION) != 0;
  const bool changes_domain = (flags & IBV_REREG_MR_CHANGE_PD) != 0;
  if ((flags & ~IBV_REREG_MR_FLAGS_SUPPORTED) != 0 ||
      (moves && (address == nullptr || length == 0)) || (changes_domain && domain == nullptr) ||
      (access != 0 && (flags & IBV_REREG_MR_CHANGE_ACCESS) == 0)) {
    errno = EINVAL;
    return IBV_REREG_MR_ERR_INPUT;
  }
  // Under ibv_fork_init(), the library keeps registered pages from children.
  const auto keep_from_children = library_function<int(void*, size_t)>("ibv_dontfork_range");
  const auto give_to_children = library_function<int(void*, size_t)>("ibv_dofork_range");
  if (moves && keep_from_children(address, length) != 0) {
    return IBV_REREG_MR_ERR_DONT_FORK_NEW;
  }
  ib_uverbs_rereg_mr_resp response{};
  const auto start = reinterpret_cast<std::uint64_t>(address);
  const std::string command =
      verbena::bridge::bytes_of_structure(ib_uverbs_cmd_hdr{
          IB_USER_VERBS_CMD_REREG_MR, (sizeof(ib_uverbs_cmd_hdr) + sizeof(ib_uverbs_rereg_mr)) / 4,
          sizeof response / 4}) +
      verbena::bridge::bytes_of_structure(ib_uverbs_rereg_mr{
          reinterpret_cast<std::uint64_t>(&response), region->handle, static_cast<__u32>(flags),
          start, length, start, changes_domain ? domain->handle : 0, static_cast<__u32>(access)});
  if (write_device(region->context->cmd_fd, command.data(), command.size()) < 0) {
    const int error = errno;
    const bool undone = !moves || give_to_children(address, length) == 0;
    errno = error;
    return undone ? IBV_REREG_MR_ERR_CMD : IBV_REREG_MR_ERR_CMD_AND_DO_FORK_NEW;
  }
  region->pd = changes_domain ? domain : region->pd;
  if (moves && give_to_children(std::exchange(region->addr, address),
                                std::exchange(region->length, length)) != 0) {
    return IBV_REREG_MR_ERR_DO_FORK_OLD;
  }
  return 0;
}
