// The provider's calls that work on its rings alone, and so make no system call to hook.

#include <infiniband/verbs.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <span>
#include <utility>

#include "verbena/host/preload/dead_device.hpp"
#include "verbena/host/preload/hook.hpp"
#include "verbena/host/preload/process.hpp"
#include "verbena/host/preload/simulated_clock.hpp"
#include "verbena/host/preload/uverbs_file.hpp"

using namespace verbena::preload;

namespace {

int (*providers_poll)(ibv_cq*, int, ibv_wc*);
int (*providers_post_receive)(ibv_qp*, ibv_recv_wr*, ibv_recv_wr**);

// A program that spins would keep the simulator, or its peer, from the core. Yielding is quickest,
// except on a busy machine, where it gives away a whole time slice; then short sleeps are.
void give_way() {
  constexpr std::int64_t kLostSliceNs = 700'000;
  constexpr int kNapsAfterLoss = 1000;
  static std::atomic<int> naps_left = 0;
  // A simulator that holds the clock for this program would take a nap for its answer.
  if (naps_left > 0 && !traps_time_stamp_counter()) {
    --naps_left;
    const timespec nap{0, 1};
    syscall(SYS_nanosleep, &nap, nullptr);
    return;
  }
  const std::int64_t before = wall_ns(CLOCK_MONOTONIC);
  sched_yield();
  if (const std::int64_t lost = wall_ns(CLOCK_MONOTONIC) - before; lost > kLostSliceNs) {
    static std::atomic<std::int64_t> last_loss = 0;
    // One loss is chance.
    if (before - last_loss.exchange(before + lost) < lost) {
      naps_left = kNapsAfterLoss;
    }
  }
}

int poll_and_yield(ibv_cq* queue, int most, ibv_wc* completions) {
  const std::shared_ptr<UverbsFile> file = uverbs_file(queue->context->cmd_fd);
  // Read before the ring, as a reset flushes work into the ring before it marks the device dead.
  const bool dead = file && file->is_dead();
  const std::uint64_t notices = notice_count();
  const int found = providers_poll(queue, most, completions);
  for (const ibv_wc& completion : std::span(completions, std::max(found, 0))) {
    if (file && completion.status != IBV_WC_SUCCESS) {
      file->completion_failed(verbena::Qpn{completion.qp_num});
    }
  }
  if (found != 0) {
    return found;
  }
  if (dead) {
    note_failed_wait();
    errno = EIO;
    return -EIO;
  }
  program_found_no_completion();
  report_idle(notices);
  give_way();
  // When its peer has disconnected, rrecv() polls and returns 0. If errno still holds the EAGAIN of
  // an earlier call, rstream takes that for "no data yet", and tries again for ever.
  errno = 0;
  return 0;
}

int post_receive(ibv_qp* qp, ibv_recv_wr* requests, ibv_recv_wr** refused) {
  const int error = providers_post_receive(qp, requests, refused);
  if (const std::shared_ptr<UverbsFile> file = uverbs_file(qp->context->cmd_fd)) {
    file->receive_posted(UverbsFile::QpHandle{qp->handle});
  }
  return error;
}

}  // namespace

// The library may have been loaded for one module alone, as under Python.
VERBENA_HOOK(ibv_context*, ibv_open_device, (ibv_device * device)) {
  void* library = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_NOLOAD);
  ibv_context* context = reinterpret_cast<decltype(&hook_ibv_open_device)>(
      dlsym(library != nullptr ? library : RTLD_NEXT, "ibv_open_device"))(device);
  if (context != nullptr) {
    providers_poll = std::exchange(context->ops.poll_cq, poll_and_yield);
    providers_post_receive = std::exchange(context->ops.post_recv, post_receive);
  }
  return context;
}
