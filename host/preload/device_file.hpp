#pragma once

#include <span>
#include <string>
#include <system_error>

#include "verbena/host/preload/connection.hpp"

namespace verbena::preload {

[[noreturn]] inline void fail_with(int error) {
  throw std::system_error(error, std::generic_category());
}

// An open file of /dev/infiniband. Its descriptor is an eventfd that is readable while there is
// something to read, so that poll, select and epoll need no hooks. Failures are system_errors.
class DeviceFile : protected Inbox {
 public:
  // Takes `flags` as open() does.
  DeviceFile(Connection& connection, int flags);
  virtual ~DeviceFile() = default;
  DeviceFile(const DeviceFile&) = delete;
  DeviceFile& operator=(const DeviceFile&) = delete;

  // `name` is such as "umad0".
  void open(const std::string& name);
  // Its owner must call this, and close the descriptor.
  void release();

  int descriptor() const { return descriptor_; }
  // Fails with EAGAIN where it would have to wait.
  virtual std::size_t read(std::span<char> buffer);
  virtual void write(std::string_view data);
  virtual void ioctl(std::uint32_t request, void* argument);

 protected:
  void data_arrived(std::string /*data*/) override {}
  void connection_lost() override {}

  void forward_write(std::string_view data);
  void set_readable(bool readable) const;

 private:
  Connection& connection_;
  bridge::FileId id_{};
  int descriptor_;
};

}  // namespace verbena::preload
