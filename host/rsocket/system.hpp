#pragma once

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <memory>
#include <system_error>

// Turns the conventions of C libraries into exceptions and owners.
namespace verbena::rsocket {

[[noreturn]] inline void fail(int error) {
  throw std::system_error(error, std::generic_category());
}

inline void require(bool condition, int error) {
  if (!condition) {
    fail(error);
  }
}

// For calls that return -1 or null, and set errno.
inline int checked(int result) {
  if (result < 0) {
    fail(errno);
  }
  return result;
}

template <typename Object>
Object* checked(Object* result) {
  if (result == nullptr) {
    fail(errno != 0 ? errno : ENOMEM);
  }
  return result;
}

inline void make_nonblocking(int descriptor) {
  checked(fcntl(descriptor, F_SETFL, checked(fcntl(descriptor, F_GETFL)) | O_NONBLOCK));
}

template <auto Destroy>
struct Destroyer {
  void operator()(auto* object) const { Destroy(object); }
};

template <typename Object, auto Destroy>
using Owned = std::unique_ptr<Object, Destroyer<Destroy>>;

class EventFd {
 public:
  EventFd() : descriptor_(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))) {}
  EventFd(const EventFd&) = delete;
  EventFd& operator=(const EventFd&) = delete;
  ~EventFd() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  void signal() const { eventfd_write(descriptor_, 1); }
  void clear() const {
    eventfd_t count = 0;
    eventfd_read(descriptor_, &count);
  }

 private:
  int descriptor_;
};

}  // namespace verbena::rsocket
