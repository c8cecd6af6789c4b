#include "verbena/host/preload/connection.hpp"

#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "verbena/host/bridge/spin_wait.hpp"
#include "verbena/host/preload/dma_helper.hpp"
#include "verbena/host/preload/no_cancellation.hpp"
#include "verbena/host/preload/signals_blocked.hpp"
#include "verbena/host/preload/simulated_clock.hpp"

namespace verbena::preload {
namespace {

namespace fs = std::filesystem;
using namespace bridge;

// Also clears away the mirrors of processes that were killed.
fs::path new_mirror_folder() {
  const fs::path mirrors = runtime_folder() / ".mirrors";
  fs::create_directory(mirrors);
  for (const fs::directory_entry& entry : fs::directory_iterator(mirrors)) {
    if (std::error_code gone; !fs::exists("/proc" / entry.path().filename(), gone)) {
      fs::remove_all(entry, gone);
    }
  }
  fs::path folder = mirrors / std::to_string(getpid());
  fs::remove_all(folder);
  return folder;
}

}  // namespace

FabricConnection::FabricConnection(const char* dma_helper)
    : FabricConnection(find_fabric({}), dma_helper) {}

FabricConnection::FabricConnection(const FabricAddress& address, const char* dma_helper)
    : channel_(address, Channel::Rings::kIfLocal), dma_helper_(dma_helper) {
  attach(address.keys.has_value());
  const SignalsBlocked blocked;
  listener_ = std::thread(&FabricConnection::listen, this);
}

void FabricConnection::attach(bool remote) {
  const char* host = std::getenv(kHostVariable);
  const Message reply = channel_.call({{.kind = Kind::kAttach}, host != nullptr ? host : ""});
  if (reply.value != 0) {
    throw BridgeError(reply.body);
  }
  if (remote) {
    const Message files = channel_.call({{.kind = Kind::kSync, .value = 1}});
    mirror_.emplace(new_mirror_folder()).update(decode_sysfs(files.body));
  }
  const Words found = split_words(reply.body);
  root_ = remote ? mirror_->root() : fs::path(found.at(1));
  host_address_ = static_cast<std::uint32_t>(std::stoul(found.at(2)));
}

void FabricConnection::prepare_dma(MemoryOffer& offer) {
  offer.probe = reinterpret_cast<std::uint64_t>(&offer);
  const char* way = std::getenv(kDmaVariable);
  if (const pid_t simulator = channel_.simulator();
      simulator > 0 && (way == nullptr || std::string_view(way) != "bridge")) {
    prctl(PR_SET_PTRACER, simulator);  // for kernels under Yama
    return;
  }
  std::call_once(helper_started_, [&] {
    start_dma_helper(dma_helper_, offer, call({{.kind = Kind::kClientName}}).body);
  });
  offer.probe = 0;
}

void FabricConnection::add_file(FileId file, Inbox& inbox) {
  const std::lock_guard lock(mutex_);
  files_[file] = &inbox;
}

void FabricConnection::remove_file(FileId file) {
  const std::lock_guard lock(mutex_);
  files_.erase(file);
}

Message FabricConnection::call(Message message) {
  std::unique_lock lock(mutex_);
  const CallId id = channel_.send_call(std::move(message));
  unconfirmed_sends_ = false;
  ++calls_waiting_;
  listener_wanted_.notify_one();
  replied_.wait(lock, [&] { return replies_.contains(id) || !failure_.empty(); });
  --calls_waiting_;
  if (auto reply = replies_.extract(id)) {
    return std::move(reply.mapped());
  }
  throw BridgeError(failure_);
}

void FabricConnection::send(const Message& message) {
  const std::lock_guard lock(mutex_);
  channel_.send(message);
  unconfirmed_sends_ = true;
}

void FabricConnection::leave() {
  // exit() from a signal handler may have interrupted the thread that has the lock.
  std::unique_lock lock(mutex_, std::defer_lock);
  for (int attempt = 0; !lock.try_lock(); ++attempt) {
    if (attempt == 100) {
      return;
    }
    usleep(1000);
  }
  if (std::error_code ignored; mirror_) {
    fs::remove_all(mirror_->root(), ignored);
    mirror_.reset();
  }
  if (unconfirmed_sends_ && failure_.empty()) {
    lock.unlock();
    call({{.kind = Kind::kSync}});
  }
}

// It may be waiting for a lock that the exiting thread holds, so the wait for it is short.
void FabricConnection::end_listener() {
  constexpr std::int64_t kBillion = 1'000'000'000;
  const std::int64_t limit = wall_ns(CLOCK_REALTIME) + kBillion / 5;
  const timespec deadline{limit / kBillion, limit % kBillion};
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
    ++calls_waiting_;  // so that it does not rest
    listener_wanted_.notify_one();
  }
  pthread_cancel(listener_.native_handle());
  if (pthread_timedjoin_np(listener_.native_handle(), nullptr, &deadline) == 0) {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
      channel_.shut_down();
    }
  }
}

void FabricConnection::listen() {
  keep_wall_time_in_this_thread();
  for (;; channel_.wait()) {
    const NoCancellation guard;
    std::unique_lock lock(mutex_);
    take_arrivals();
    if (!failure_.empty()) {
      return;
    }
    rest_while_replaced(lock);
  }
}

// A program that has just polled will most likely do so again.
void FabricConnection::rest_while_replaced(std::unique_lock<std::mutex>& lock) {
  while (calls_waiting_ == 0 && (recently_replaced_ || stand_ins_ > 0)) {
    listener_rests_ = true;
    listener_parked_ = !std::exchange(recently_replaced_, false);
    if (listener_parked_) {
      listener_wanted_.wait(lock);
    } else {
      listener_wanted_.wait_for(lock, std::chrono::milliseconds(2));
    }
    listener_rests_ = listener_parked_ = false;
    show_deferred_readability();
  }
}

void FabricConnection::show_deferred_readability() {
  if (const auto file = files_.find(std::exchange(deferred_file_, kNoFile)); file != files_.end()) {
    file->second->show_readability();
  }
}

class FabricConnection::StandIn {
 public:
  explicit StandIn(FabricConnection& connection) : connection_(connection) {
    const std::lock_guard lock(connection_.mutex_);
    ++connection_.stand_ins_;
  }
  ~StandIn() {
    const std::lock_guard lock(connection_.mutex_);
    --connection_.stand_ins_;
    connection_.recently_replaced_ = true;
    if (connection_.listener_parked_) {
      connection_.listener_wanted_.notify_one();
    }
  }

 private:
  FabricConnection& connection_;
};

// A timeout starts afresh when a debugger lets the fabric go on.
int FabricConnection::poll(pollfd& device, int timeout_ms) {
  if (answer_poll(device, 0)) {
    return 1;
  }
  for (int left = timeout_ms;;) {
    const int ready = poll_on_the_wall(device, left);
    left = ready == 0 && timeout_ms > 0 && may_halt_ ? time_left_after_halt(timeout_ms) : 0;
    if (left == 0) {
      return ready;
    }
  }
}

// It makes no system call for a MAD that is in the ring.
bool FabricConnection::answer_poll(pollfd& device, unsigned own_stand_ins) {
  const NoCancellation guard;
  const std::lock_guard lock(mutex_);
  const auto polled = static_cast<FileId>(device.fd);
  // Only a listener that rests for a moment is sure to come back to it.
  if (listener_rests_ && stand_ins_ == own_stand_ins && device.events == POLLIN &&
      (!listener_parked_ || own_stand_ins > 0)) {
    if (deferred_file_ != polled) {
      show_deferred_readability();
    }
    polled_file_ = deferred_file_ = polled;
    recently_replaced_ = true;
  }
  take_arrivals();
  polled_file_ = kNoFile;
  const auto file = files_.find(polled);
  if (device.events != POLLIN || file == files_.end() || !file->second->is_readable()) {
    return false;
  }
  device.revents = POLLIN;
  return true;
}

// A halted simulator answers when it goes on.
int FabricConnection::time_left_after_halt(int timeout_ms) {
  const NoCancellation guard;
  std::uint32_t since_ms = kNoDebugger;
  try {
    since_ms = call({{.kind = Kind::kSinceHalt}}).value;
  } catch (const BridgeError&) {
    return 0;
  }
  may_halt_ = since_ms != kNoDebugger;
  return std::cmp_less(since_ms, timeout_ms) ? timeout_ms - static_cast<int>(since_ms) : 0;
}

int FabricConnection::poll_on_the_wall(pollfd& device, int timeout_ms) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + std::chrono::milliseconds(timeout_ms);
  const StandIn stand_in(*this);
  thread_local SpinWait spin;
  if (timeout_ms != 0 && channel_.has_rings() &&
      spin.until([this] { return channel_.has_message_in_ring(); }) && answer_poll(device, 1)) {
    return 1;
  }
  for (int left = timeout_ms;;) {
    const int ready = channel_.wait(&device, left);
    if (ready <= 0) {
      return ready;
    }
    if (answer_poll(device, 1) || device.revents != 0) {
      return 1;
    }
    if (timeout_ms >= 0) {
      const auto rest = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
      left = std::max(static_cast<int>(rest.count()), 0);
    }
    // A lost connection stays readable, and so does a umad file then, but not an issm file.
    if (failed_) {
      std::array<pollfd, 2> alone{device, {-1}};
      const int count = ::poll(alone.data(), alone.size(), left);
      device = alone[0];
      return count;
    }
  }
}

// The C library's timed waits take a deadline, which the simulated clock would get wrong.
bool FabricConnection::sleep_until_news(std::int64_t longest_ns) {
  if (awaits_wake_.exchange(1) == 0) {
    send({{.kind = Kind::kSleep}});
  }
  const timespec longest{0, longest_ns};
  syscall(SYS_futex, &awaits_wake_, FUTEX_WAIT_PRIVATE, 1, &longest);
  return awaits_wake_ == 0;
}

void FabricConnection::wake_sleepers() {
  awaits_wake_ = 0;
  syscall(SYS_futex, &awaits_wake_, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void FabricConnection::take_arrivals() {
  try {
    while (std::optional<Message> message = channel_.receive()) {
      take(std::move(*message));
    }
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

void FabricConnection::take(Message message) {
  const auto file = files_.find(message.file);
  if (message.kind == Kind::kData && file != files_.end()) {
    file->second->data_arrived(std::move(message.body));
  } else if (message.kind == Kind::kReadable && file != files_.end()) {
    file->second->readability_changed(message.value != 0);
  } else if (message.kind == Kind::kQpFailed && file != files_.end()) {
    channel_.send(
        {{.kind = Kind::kWrite, .file = message.file}, file->second->qp_failed(message.value)});
  } else if (message.kind == Kind::kWake) {
    wake_sleepers();
  } else if (message.kind == Kind::kDmaRead || message.kind == Kind::kDmaWrite) {
    channel_.send(serve_dma(message, memory_));
  } else if (message.kind == Kind::kReply) {
    replies_[message.call] = std::move(message);
    replied_.notify_all();
  } else if (message.kind == Kind::kSysfs && mirror_) {
    mirror_->update(decode_sysfs(message.body));
  }
}

void FabricConnection::fail(const std::string& cause) {
  if (!failure_.empty()) {
    return;
  }
  failure_ = cause;
  failed_ = true;
  if (!files_.empty()) {
    dprintf(STDERR_FILENO, "verbena: %s\n", cause.c_str());
  }
  for (const auto& [id, inbox] : files_) {
    inbox->connection_lost();
  }
  replied_.notify_all();
}

}  // namespace verbena::preload
