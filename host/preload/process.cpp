#include "verbena/host/preload/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "verbena/host/preload/no_cancellation.hpp"
#include "verbena/host/preload/umad_file.hpp"

namespace verbena::preload {
namespace {

constexpr std::string_view kSysfsPrefix = "/sys/class/infiniband";
constexpr std::string_view kDeviceFolder = "/dev/infiniband";
constexpr std::string_view kOpenSmLog = "/var/log/opensm.log";

constexpr unsigned kMostDescriptors = 1U << 20;
std::array<std::atomic<std::uint64_t>, kMostDescriptors / 64> device_bits;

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

  // Connects on first use. A failure is reported once, and is final.
  Connection& connection() {
    const std::lock_guard lock(connecting_);
    if (connection_ == nullptr && !unreachable_) {
      try {
        connection_ = new Connection;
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

  Connection* connection_if_made() const { return connection_; }

  void add(const std::shared_ptr<DeviceFile>& file) {
    const auto descriptor = static_cast<unsigned>(file->descriptor());
    const std::lock_guard lock(mutex_);
    device_bits.at(descriptor / 64) |= std::uint64_t{1} << descriptor % 64;
    files_[file->descriptor()] = file;
  }

  std::shared_ptr<DeviceFile> find(int descriptor) {
    const std::lock_guard lock(mutex_);
    const auto file = files_.find(descriptor);
    if (file == files_.end()) {
      fail_with(EIO);  // it is the parent's
    }
    return file->second;
  }

  std::shared_ptr<DeviceFile> remove(int descriptor) {
    const std::lock_guard lock(mutex_);
    device_bits[descriptor / 64] &= ~(std::uint64_t{1} << descriptor % 64);
    auto file = files_.extract(descriptor);
    return file ? file.mapped() : nullptr;
  }

  // A child of vfork() shares this object with its parent.
  bool is_own() const { return id_ == getpid(); }

 private:
  static bool start() {
    current = new Process;
    // A child has neither the connection's threads nor a right to its state.
    pthread_atfork(nullptr, nullptr, [] { current = new Process; });
    std::atexit([] {
      if (Connection* connection = current->connection_) {
        as_system_call([&] { return connection->leave(), 0; });
      }
    });
    return true;
  }

  static inline Process* current = nullptr;

  pid_t id_ = getpid();
  std::mutex connecting_;
  std::atomic<Connection*> connection_ = nullptr;
  bool unreachable_ = false;
  std::mutex mutex_;
  std::map<int, std::shared_ptr<DeviceFile>> files_;
};

int try_to_open(const std::string& name, int flags) {
  Process& process = Process::get();
  const std::shared_ptr<DeviceFile> file =
      name.starts_with("umad") ? std::make_shared<UmadFile>(process.connection(), flags)
                               : std::make_shared<DeviceFile>(process.connection(), flags);
  try {
    file->open(name);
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
  if (given.starts_with(kSysfsPrefix) || given.starts_with(kDeviceFolder)) {
    // Without a fabric there is no device: the machine's real ones stay out of reach.
    moved_ = "/proc/no-fabric";
    as_system_call([&] { return (moved_ = Process::get().connection().root()).size(); });
    moved_ += given;
  } else if (const char* folder = given == kOpenSmLog ? std::getenv("OSM_TMP_DIR") : nullptr) {
    moved_ = std::string(folder) + "/opensm.log";
  }
}

bool HostPath::is_device() const {
  const std::string_view given = moved_.empty() ? "" : path_;
  return given.starts_with(kDeviceFolder) && given.size() > kDeviceFolder.size() + 1;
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
    if (descriptor >= 0 || errno != EAGAIN || (flags & O_NONBLOCK) != 0 || usleep(50'000) != 0) {
      return static_cast<int>(descriptor);
    }
  }
}

ssize_t read_device(int descriptor, void* buffer, std::size_t size) {
  for (;;) {
    const ssize_t count = as_system_call([&] {
      return Process::get().find(descriptor)->read({static_cast<char*>(buffer), size});
    });
    if (count < 0) {
      pthread_testcancel();  // or it would act in the program's error handling, under its locks
    }
    pollfd watched{descriptor, POLLIN};
    if (count >= 0 || errno != EAGAIN || (fcntl(descriptor, F_GETFL) & O_NONBLOCK) != 0 ||
        poll(&watched, 1, -1) < 0) {
      return count;
    }
  }
}

int poll_device(pollfd& device, int timeout_ms) {
  if (Connection* connection = Process::get().connection_if_made()) {
    return connection->poll(device, timeout_ms);
  }
  device.revents = POLLERR;  // it is the parent's
  return 1;
}

ssize_t write_device(int descriptor, const void* data, std::size_t size) {
  return as_system_call([&] {
    Process::get().find(descriptor)->write({static_cast<const char*>(data), size});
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
        file->release();
      }
    }
    return 0;
  });
}

}  // namespace verbena::preload
