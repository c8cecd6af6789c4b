#include "verbena/host/preload/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <set>

#include "verbena/host/preload/dead_device.hpp"
#include "verbena/host/preload/hosts.hpp"
#include "verbena/host/preload/no_cancellation.hpp"
#include "verbena/host/preload/simple_files.hpp"
#include "verbena/host/preload/simulated_clock.hpp"
#include "verbena/host/preload/umad_file.hpp"
#include "verbena/host/preload/uverbs_file.hpp"

namespace verbena::preload {
namespace {

constexpr std::string_view kDeviceFolder = "/dev/infiniband";
constexpr auto kSimulatedPaths = std::to_array<std::string_view>(
    {kDeviceFolder, "/sys/class/infiniband", "/sys/class/misc/rdma_cm",
     "/etc/rdma/rsocket/wake_up_interval", "/etc/hostname", "/proc/sys/kernel/hostname",
     "/proc/sys/kernel/random/boot_id"});
constexpr std::string_view kInterfacesFolder = "/sys/class/net";
constexpr std::string_view kOpenSmLog = "/var/log/opensm.log";

constexpr unsigned kMostDescriptors = 1U << 20;
std::array<std::atomic<std::uint64_t>, kMostDescriptors / 64> device_bits;

// What the simulator was last told by report_idle().
std::atomic<std::uint64_t> idle_after_notices = 0;

// The iWARP device's files have this before their names, where they differ.
std::string device_prefix() {
  const char* device = std::getenv(bridge::kDeviceVariable);
  return device != nullptr && std::string_view(device) == "iwarp" ? "iwarp/" : "";
}

// Runs `action`, and turns what it throws into errno and -1.
template <class Action>
ssize_t as_system_call(Action action) {
  const NoCancellation guard;
  try {
    return static_cast<ssize_t>(action());
  } catch (const std::system_error& error) {
    errno = error.code().value();
  } catch (const std::exception&) {
    errno = EIO;
  }
  return -1;
}

class Process {
 public:
  // Never destroyed, as other threads and exit handlers may outlast static objects.
  static Process& get() {
    [[maybe_unused]] static const bool started = start();
    return *current;
  }

  static bool has_started() { return current != nullptr && current->is_own(); }

  // Connects on first use. A failure is reported once, and is final.
  FabricConnection& connection() {
    const std::lock_guard lock(connecting_);
    if (connection_ == nullptr && !unreachable_) {
      try {
        connection_ = new FabricConnection;
      } catch (const std::exception& error) {
        unreachable_ = true;
        dprintf(STDERR_FILENO, "verbena: %s\n", error.what());
      }
    }
    if (unreachable_) {
      fail_with(ENODEV);
    }
    return *connection_;
  }

  FabricConnection* connection_if_made() const { return connection_; }

  void add(const std::shared_ptr<DeviceFile>& file) {
    const auto descriptor = static_cast<unsigned>(file->descriptor());
    const std::lock_guard lock(mutex_);
    device_bits.at(descriptor / 64) |= std::uint64_t{1} << descriptor % 64;
    files_[file->descriptor()] = file;
  }

  std::shared_ptr<DeviceFile> find_if_own(int descriptor) {
    const std::lock_guard lock(mutex_);
    const auto file = files_.find(descriptor);
    return file == files_.end() ? nullptr : file->second;
  }

  std::shared_ptr<DeviceFile> find(int descriptor) {
    std::shared_ptr<DeviceFile> file = find_if_own(descriptor);
    if (!file) {
      // It is the parent's, or another thread has closed it.
      fail_with(is_closing(descriptor) || !is_device(descriptor) ? EBADF : EIO);
    }
    return file;
  }

  std::string name_with_inode(const struct stat& wanted) {
    const std::lock_guard lock(mutex_);
    for (const auto& [descriptor, file] : files_) {
      if (struct stat status{}; syscall(SYS_fstat, descriptor, &status) == 0 &&
                                status.st_dev == wanted.st_dev && status.st_ino == wanted.st_ino) {
        return file->name();
      }
    }
    return "";
  }

  std::shared_ptr<DeviceFile> remove(int descriptor) {
    const std::lock_guard lock(mutex_);
    closing_.insert(descriptor);
    auto file = files_.extract(descriptor);
    return file ? file.mapped() : nullptr;
  }

  // Until then, a write would have reached the eventfd that stands for the device.
  void forget(int descriptor) {
    const std::lock_guard lock(mutex_);
    device_bits[descriptor / 64] &= ~(std::uint64_t{1} << descriptor % 64);
    closing_.erase(descriptor);
  }

  // A child of vfork() shares this object with its parent.
  bool is_own() const { return id_ == getpid(); }

 private:
  static bool start() {
    current = new Process;
    // A child has neither the connection's threads nor a right to its state.
    pthread_atfork(nullptr, nullptr, [] { current = new Process; });
    std::atexit([] {
      if (FabricConnection* connection = current->connection_) {
        as_system_call([&] { return connection->leave(), 0; });
      }
    });
    return true;
  }

  bool is_closing(int descriptor) {
    const std::lock_guard lock(mutex_);
    return closing_.contains(descriptor);
  }

  static inline Process* current = nullptr;

  pid_t id_ = getpid();
  std::mutex connecting_;
  std::atomic<FabricConnection*> connection_ = nullptr;
  bool unreachable_ = false;
  std::mutex mutex_;
  std::map<int, std::shared_ptr<DeviceFile>> files_;
  std::set<int> closing_;
};

// A handler that is registered this early runs after every library's destructors.
[[gnu::constructor]] void end_listener_at_exit() {
  on_exit(
      [](int /*status*/, void* /*unused*/) {
        if (FabricConnection* connection =
                Process::has_started() ? Process::get().connection_if_made() : nullptr) {
          connection->end_listener();
        }
      },
      nullptr);
}

std::shared_ptr<DeviceFile> make_file(FabricConnection& connection, const std::string& name,
                                      int flags) {
  if (name.starts_with("umad")) {
    return std::make_shared<UmadFile>(connection, flags);
  }
  if (name.starts_with("uverbs")) {
    return std::make_shared<UverbsFile>(connection);
  }
  if (name == "rdma_cm") {
    return std::make_shared<CmFile>(connection, flags);
  }
  if (name.starts_with("offload")) {
    return std::make_shared<OffloadFile>(connection, flags);
  }
  return std::make_shared<DeviceFile>(connection, flags);
}

// Tries again, once it is readable, for as long as a descriptor that blocks gives EAGAIN.
// The action sets its second argument if the call is a wait for news from the device.
template <class Action>
ssize_t as_blocking_call(int descriptor, Action action) {
  for (;;) {
    bool is_wait = false;
    const ssize_t count =
        as_system_call([&] { return action(*Process::get().find(descriptor), is_wait); });
    if (count < 0 && errno == EIO && is_wait) {
      note_failed_wait();
      errno = EIO;
    }
    if (count < 0) {
      pthread_testcancel();  // or it would act in the program's error handling, under its locks
    }
    if (count >= 0 || errno != EAGAIN || (fcntl(descriptor, F_GETFL) & O_NONBLOCK) != 0) {
      return count;
    }
    report_idle();
    if (const auto file = Process::get().find_if_own(descriptor);
        file && !file->wait_until_readable()) {
      return -1;
    }
  }
}

// False if a signal without SA_RESTART has ended the pause. usleep() would never restart.
bool pause_briefly() {
  const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
  const itimerspec once{.it_value = {0, 50'000'000}};
  std::uint64_t expiries = 0;
  const bool ended =
      timerfd_settime(timer, 0, &once, nullptr) == 0 && read(timer, &expiries, sizeof expiries) > 0;
  const int error = errno;
  close(timer);
  errno = error;
  return ended;
}

int try_to_open(const std::string& name, int flags) {
  Process& process = Process::get();
  const std::shared_ptr<DeviceFile> file = make_file(process.connection(), name, flags);
  try {
    file->open(device_prefix() + name);
    process.add(file);
  } catch (const std::exception&) {
    file->release();
    close(file->descriptor());
    throw;
  }
  return file->descriptor();
}

}  // namespace

HostPath::HostPath(const char* path) : path_(path) {
  const std::string_view given = path != nullptr ? path : "";
  if (std::ranges::any_of(kSimulatedPaths, [&](auto start) { return given.starts_with(start); }) ||
      (given.starts_with(kInterfacesFolder) && has_own_network())) {
    // Without a fabric there is no device: the machine's real ones stay out of reach.
    moved_ = "/proc/no-fabric";
    as_system_call([&] { return (moved_ = Process::get().connection().root()).size(); });
    // The counters are read from the chip when a program looks at them.
    if (given.find("/counters") != std::string_view::npos) {
      as_system_call([] {
        return Process::get().connection().call({{.kind = bridge::Kind::kCounters}}).value;
      });
    }
    if (given.ends_with("/node_type") && !device_prefix().empty()) {
      moved_ += '/' + device_prefix();
    }
    moved_ += given;
  } else if (const char* folder = given == kOpenSmLog ? std::getenv("OSM_TMP_DIR") : nullptr) {
    moved_ = std::string(folder) + "/opensm.log";
  }
}

bool HostPath::is_device() const {
  const std::string_view given = moved_.empty() ? "" : path_;
  return given.starts_with(kDeviceFolder) && given.size() > kDeviceFolder.size() + 1;
}

std::string_view HostPath::device_name() const {
  return path_ + kDeviceFolder.size() + 1;
}

std::string device_name(int descriptor) {
  const std::shared_ptr<DeviceFile> file = Process::get().find_if_own(descriptor);
  return file ? file->name() : "";
}

std::string uverbs_name_of(const struct stat& memfd) {
  return Process::get().name_with_inode(memfd);
}

bool is_device(int descriptor) {
  const auto number = static_cast<unsigned>(descriptor);
  return number < kMostDescriptors &&
         (device_bits[number / 64].load(std::memory_order_relaxed) >> number % 64 & 1) != 0;
}

int open_device(const char* path, int flags) {
  for (;;) {
    const auto descriptor =
        as_system_call([&] { return try_to_open(path + kDeviceFolder.size() + 1, flags); });
    // An issm file has one holder at a time.
    if (descriptor >= 0 || errno != EAGAIN || (flags & O_NONBLOCK) != 0 || !pause_briefly()) {
      return static_cast<int>(descriptor);
    }
  }
}

ssize_t read_device(int descriptor, void* buffer, std::size_t size) {
  return as_blocking_call(descriptor, [&](DeviceFile& file, bool& is_wait) {
    is_wait = true;
    return file.read({static_cast<char*>(buffer), size});
  });
}

int poll_device(pollfd& device, int timeout_ms) {
  if (FabricConnection* connection = Process::get().connection_if_made()) {
    return connection->poll(device, timeout_ms);
  }
  device.revents = POLLERR;  // it is the parent's
  return 1;
}

ssize_t write_device(int descriptor, const void* data, std::size_t size) {
  return as_blocking_call(descriptor, [&](DeviceFile& file, bool& is_wait) {
    const std::string_view bytes(static_cast<const char*>(data), size);
    is_wait = file.is_wait(bytes);
    file.write(bytes);
    return size;
  });
}

int ioctl_device(int descriptor, std::uint32_t request, void* argument) {
  return static_cast<int>(as_system_call([&] {
    Process::get().find(descriptor)->ioctl(request, argument);
    return 0;
  }));
}

void release_device(int descriptor) {
  as_system_call([&] {
    if (Process& process = Process::get(); process.is_own()) {
      if (const std::shared_ptr<DeviceFile> file = process.remove(descriptor)) {
        note_teardown();
        file->release();
      }
      process.forget(descriptor);
    }
    return 0;
  });
}

std::shared_ptr<UverbsFile> uverbs_file(int descriptor) {
  return std::dynamic_pointer_cast<UverbsFile>(Process::get().find_if_own(descriptor));
}

void report_idle(std::optional<std::uint64_t> notices_seen) {
  const std::uint64_t notices = notices_seen.value_or(notice_count());
  if (idle_after_notices.exchange(notices) != notices) {
    as_system_call([&] {
      Process::get().connection().send(
          {{.kind = bridge::Kind::kIdle, .value = static_cast<std::uint32_t>(notices)}});
      return 0;
    });
  }
}

void note_busy() {
  idle_after_notices = UINT64_MAX;
}

bool sleep_until_news(std::int64_t longest_ns) {
  return as_system_call([&] { return Process::get().connection().sleep_until_news(longest_ns); }) ==
         1;
}

bool fabric_has_been_free_for(std::int64_t length_ns) {
  const ssize_t milliseconds = as_system_call(
      [] { return Process::get().connection().call({{.kind = bridge::Kind::kSinceHold}}).value; });
  return milliseconds * 1'000'000 >= length_ns;
}

}  // namespace verbena::preload
