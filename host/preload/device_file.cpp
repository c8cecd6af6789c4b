#include "verbena/host/preload/device_file.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

namespace verbena::preload {

using namespace bridge;

namespace {

// It closes on exec whatever the flags say, as the next program could not use it.
int new_eventfd(int flags) {
  // librspreload's select() names the wrong descriptor if its own is below the program's.
  constexpr int kLowest = 512;
  const int low = eventfd(0, EFD_CLOEXEC | ((flags & O_NONBLOCK) != 0 ? EFD_NONBLOCK : 0));
  const int high = fcntl(low, F_DUPFD_CLOEXEC, kLowest);
  if (high < 0) {
    return low;
  }
  close(low);
  return high;
}

Message checked(Message reply) {
  if (reply.value != 0) {
    fail_with(static_cast<int>(reply.value));
  }
  return reply;
}

}  // namespace

DeviceFile::DeviceFile(FabricConnection& connection, int flags)
    : DeviceFile(connection, Adopted{new_eventfd(flags)}) {}

DeviceFile::DeviceFile(FabricConnection& connection, Adopted descriptor)
    : connection_(connection), descriptor_(descriptor.descriptor) {
  if (descriptor_ < 0) {
    fail_with(errno);
  }
  sem_init(&became_readable_, 0, 0);
}

void DeviceFile::open(const std::string& name) {
  const std::string_view path =
      name.c_str();  // NOLINT(readability-redundant-string-cstr): to its zero byte
  name_ = path.substr(path.find('/') + 1);
  connection_.add_file(id(), *this);
  const Message reply =
      connection_.call({{.kind = Kind::kOpen,
                         .file = id(),
                         .value = std::getenv(kMpiVariable) != nullptr ? kOpenedByMpi : 0},
                        name});
  if (!reply.body.empty()) {
    dprintf(STDERR_FILENO, "verbena: %s\n", reply.body.c_str());
  }
  checked(reply);
}

void DeviceFile::open_with_dma(const std::string& name, MemoryOffer offer) {
  connection_.prepare_dma(offer);
  DeviceFile::open(name + '\0' + bytes_of_structure(offer));
}

void DeviceFile::release() {
  connection_.remove_file(id());
  try {
    connection_.call({{.kind = Kind::kClose, .file = id()}});
  } catch (const BridgeError&) {
    // It has closed with the connection.
  }
}

std::size_t DeviceFile::read(std::span<char> buffer) {
  return checked(connection_.call({{.kind = Kind::kRead, .file = id()}}))
      .body.copy(buffer.data(), buffer.size());
}

void DeviceFile::write(std::string_view data) {
  run_command(data);
}

std::string DeviceFile::run_command(std::string_view data, int channel) {
  constexpr std::size_t kLongestCommand = 1 << 18;
  if (data.size() > kLongestCommand) {
    fail_with(EINVAL);
  }
  const Message reply = checked(connection_.call(
      {{.kind = Kind::kCommand, .file = id(), .value = static_cast<std::uint32_t>(channel)},
       std::string(data)}));
  std::string_view response = reply.body;
  const auto range = take_structure<MemoryRange>(response);
  if (range.address == 0 && !response.empty()) {
    fail_with(EFAULT);
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  response.copy(reinterpret_cast<char*>(range.address), response.size());
  return std::string(response);
}

void DeviceFile::ioctl(std::uint32_t request, void* argument) {
  const std::size_t size = _IOC_SIZE(request);
  if (size > 0 && argument == nullptr) {
    fail_with(EFAULT);
  }
  const Message reply = connection_.call({{.kind = Kind::kIoctl, .file = id(), .value = request},
                                          {static_cast<const char*>(argument), size}});
  if (reply.value != 0 && reply.body.size() != size) {
    // The simulator explains what is easy to get wrong.
    dprintf(STDERR_FILENO, "verbena: %s\n", reply.body.c_str() + std::min(size, reply.body.size()));
  }
  if ((_IOC_DIR(request) & _IOC_READ) != 0) {
    std::memcpy(argument, reply.body.data(), std::min(size, reply.body.size()));
  }
  if (reply.value != 0) {
    fail_with(static_cast<int>(reply.value));
  }
}

void DeviceFile::forward_write(std::string_view data) {
  if (data.size() > kMaxMessageBytes - sizeof(Header)) {
    fail_with(ENOMEM);
  }
  connection_.send({{.kind = Kind::kWrite, .file = id()}, std::string(data)});
}

bool DeviceFile::wait_until_readable() {
  const auto leave = [](std::atomic<unsigned>* waiters) { --*waiters; };
  const std::unique_ptr<std::atomic<unsigned>, decltype(leave)> waiter(&waiters_);
  ++waiters_;
  while (!readable_) {
    if (sem_wait(&became_readable_) != 0) {
      return false;
    }
  }
  return true;
}

void DeviceFile::set_readable(bool readable) {
  if (readable_.exchange(readable) == readable) {
    return;
  }
  if (!readable || !connection_.defers_readability(id())) {
    show_readability();
  }
  for (unsigned waiter = readable ? waiters_.load() : 0; waiter > 0; --waiter) {
    sem_post(&became_readable_);
  }
}

void DeviceFile::show_readability() {
  const std::lock_guard lock(eventfd_mutex_);
  if (const bool readable = readable_; std::exchange(eventfd_is_set_, readable) != readable) {
    eventfd_t count = 0;
    readable ? eventfd_write(descriptor_, 1) : eventfd_read(descriptor_, &count);
  }
}

}  // namespace verbena::preload
