#pragma once

#include <semaphore.h>

#include <atomic>
#include <mutex>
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
  DeviceFile(FabricConnection& connection, int flags);
  virtual ~DeviceFile() { sem_destroy(&became_readable_); }
  DeviceFile(const DeviceFile&) = delete;
  DeviceFile& operator=(const DeviceFile&) = delete;

  // `name` is such as "umad0".
  virtual void open(const std::string& name);
  // Its owner must call this, and close the descriptor.
  void release();

  int descriptor() const { return descriptor_; }
  const std::string& name() const { return name_; }
  // Ends as a blocking read() does: a signal fails it with EINTR unless its handler has SA_RESTART,
  // and a thread may be cancelled in it. poll() would never restart. False if it failed.
  bool wait_until_readable();
  // These two fail with EAGAIN where they would have to wait.
  virtual std::size_t read(std::span<char> buffer);
  virtual void write(std::string_view data);
  virtual void ioctl(std::uint32_t request, void* argument);
  // True if writing this asks for the next event, as a read does on other files.
  virtual bool is_wait(std::string_view /*command*/) const { return false; }

 protected:
  // For a descriptor of another kind.
  struct Adopted {
    int descriptor;
  };
  DeviceFile(FabricConnection& connection, Adopted descriptor);

  void data_arrived(std::string /*data*/) override {}
  void readability_changed(bool readable) override { set_readable(readable); }
  void connection_lost() override { set_readable(true); }
  void show_readability() final;
  bool is_readable() const override { return readable_; }

  bridge::FileId id() const { return static_cast<bridge::FileId>(descriptor_); }
  void open_with_dma(const std::string& name, bridge::MemoryOffer offer);
  // Without waiting for the simulator.
  void forward_write(std::string_view data);
  // `channel` is the descriptor of an event file that the command is to use.
  // Returns the response, which has also been copied to the program.
  std::string run_command(std::string_view data, int channel = 0);
  void set_readable(bool readable);

 private:
  FabricConnection& connection_;
  int descriptor_;
  std::string name_;
  std::atomic<bool> readable_ = false;
  std::mutex eventfd_mutex_;
  bool eventfd_is_set_ = false;
  std::atomic<unsigned> waiters_ = 0;
  sem_t became_readable_{};
};

}  // namespace verbena::preload
