#include "verbena/host/preload/device_file.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstring>

namespace verbena::preload {

using namespace bridge;

// It closes on exec whatever the flags say, as the next program could not use it.
DeviceFile::DeviceFile(Connection& connection, int flags)
    : connection_(connection),
      descriptor_(eventfd(0, EFD_CLOEXEC | ((flags & O_NONBLOCK) != 0 ? EFD_NONBLOCK : 0))) {
  if (descriptor_ < 0) {
    fail_with(errno);
  }
}

void DeviceFile::open(const std::string& name) {
  id_ = connection_.add_file(*this);
  const Message reply = connection_.call({{.kind = Kind::kOpen, .file = id_}, name});
  if (reply.value != 0) {
    fail_with(static_cast<int>(reply.value));
  }
}

void DeviceFile::release() {
  connection_.remove_file(id_);
  try {
    connection_.call({{.kind = Kind::kClose, .file = id_}});
  } catch (const BridgeError&) {
    // It has closed with the connection.
  }
}

std::size_t DeviceFile::read(std::span<char> /*buffer*/) {
  fail_with(EINVAL);
}

void DeviceFile::write(std::string_view /*data*/) {
  fail_with(EINVAL);
}

void DeviceFile::ioctl(std::uint32_t request, void* argument) {
  const std::size_t size = _IOC_SIZE(request);
  if (size > 0 && argument == nullptr) {
    fail_with(EFAULT);
  }
  const Message reply = connection_.call({{.kind = Kind::kIoctl, .file = id_, .value = request},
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
  connection_.send({{.kind = Kind::kWrite, .file = id_}, std::string(data)});
}

void DeviceFile::set_readable(bool readable) const {
  eventfd_t count = 0;
  if (readable) {
    eventfd_write(descriptor_, 1);
  } else {
    eventfd_read(descriptor_, &count);
  }
}

}  // namespace verbena::preload
