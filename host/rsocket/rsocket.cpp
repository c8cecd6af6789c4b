// The C interface: descriptors, arguments, blocking and errno.

#include "verbena/host/rsocket/rsocket.h"

#include <netinet/in.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <unordered_map>
#include <vector>

#include "verbena/host/rsocket/wait.hpp"

using namespace verbena::rsocket;
using std::chrono::milliseconds;

namespace {

constexpr unsigned kAlwaysReported = POLLERR | POLLHUP | POLLNVAL;
constexpr milliseconds kLinger{30'000};

struct OpenSocket {
  OpenSocket(std::shared_ptr<Socket> opened, bool never_waits)
      : socket(std::move(opened)), nonblocking(never_waits) {}

  std::shared_ptr<Socket> socket;
  std::atomic<bool> nonblocking;
  pid_t owner = getpid();
  EventFd number;  // keeps the system from giving our descriptor to a file
};

void drain_at_exit();

class Table {
 public:
  Table() { std::atexit(drain_at_exit); }

  int add(std::shared_ptr<Socket> socket, bool nonblocking) {
    auto open = std::make_shared<OpenSocket>(std::move(socket), nonblocking);
    const std::lock_guard lock(mutex_);
    return sockets_.emplace(open->number.descriptor(), open).first->first;
  }

  std::shared_ptr<OpenSocket> find(int descriptor) {
    const std::lock_guard lock(mutex_);
    const auto found = sockets_.find(descriptor);
    return found != sockets_.end() ? found->second : nullptr;
  }

  std::shared_ptr<OpenSocket> remove(int descriptor) {
    const std::lock_guard lock(mutex_);
    auto node = sockets_.extract(descriptor);
    require(!node.empty(), EBADF);
    return std::move(node.mapped());
  }

  // Leaves out those that a forked child has inherited.
  std::vector<std::shared_ptr<OpenSocket>> own() {
    const std::lock_guard lock(mutex_);
    std::vector<std::shared_ptr<OpenSocket>> found;
    for (const auto& [descriptor, open] : sockets_) {
      if (open->owner == getpid()) {
        found.push_back(open);
      }
    }
    return found;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<int, std::shared_ptr<OpenSocket>> sockets_;
};

// Never destroyed: other threads may still be in a call when the program exits.
Table& table() {
  static Table& instance = *new Table;
  return instance;
}

std::shared_ptr<OpenSocket> lookup(int descriptor) {
  auto open = table().find(descriptor);
  require(open != nullptr, EBADF);
  return open;
}

// While it lives, this thread is inside a call, and may hold a lock.
struct InCall {
  InCall() { ++depth; }
  ~InCall() { --depth; }

  static inline thread_local unsigned depth = 0;
};

template <typename Result = int, typename Call>
Result with_errno(Call call) {
  const InCall in_call;
  try {
    if constexpr (std::is_void_v<decltype(call())>) {
      call();
      return 0;
    } else {
      return static_cast<Result>(call());
    }
  } catch (const std::system_error& error) {
    errno = error.code().value();
  } catch (const std::bad_alloc&) {
    errno = ENOMEM;
  } catch (const std::exception&) {
    errno = EIO;
  }
  return -1;
}

bool wait_for(const OpenSocket& open, unsigned events, milliseconds timeout) {
  Watch watch{.socket = open.socket, .events = events | POLLNVAL};
  return wait({&watch, 1}, timeout) != 0;
}

// As with a kernel's sockets, what vrs_send() has taken is delivered even if the program exits
// without closing. A signal handler that exits from inside a call would wait for its own lock.
void drain_at_exit() {
  if (InCall::depth > 0) {
    return;
  }
  const auto deadline = std::chrono::steady_clock::now() + kLinger;
  for (const std::shared_ptr<OpenSocket>& open : table().own()) {
    const auto left = std::chrono::ceil<milliseconds>(deadline - std::chrono::steady_clock::now());
    with_errno([&] { return wait_for(*open, kDrained, std::max(left, milliseconds{0})); });
  }
}

milliseconds patience(const OpenSocket& open, int flags = 0) {
  return open.nonblocking || (flags & MSG_DONTWAIT) != 0 ? milliseconds{0} : kForever;
}

// Repeats `step`, which is told how much is done, until `enough` is or the stream ends. Once bytes
// have moved they are the result, and an error is left for the next call to find.
template <typename Step>
ssize_t transfer(const OpenSocket& open, unsigned events, int flags, std::size_t enough,
                 Step step) {
  std::size_t done = 0;
  try {
    while (true) {
      if (const std::optional<std::size_t> bytes = step(done)) {
        done += *bytes;
        if (*bytes == 0 || done >= enough) {
          break;
        }
      } else if (!wait_for(open, events, patience(open, flags))) {
        errno = EAGAIN;  // too common to throw
        return done != 0 ? static_cast<ssize_t>(done) : -1;
      }
    }
  } catch (const std::system_error&) {
    if (done == 0) {
      throw;
    }
  }
  return static_cast<ssize_t>(done);
}

template <typename Byte, typename Void>
std::span<Byte> bytes_at(Void* data, std::size_t size) {
  require(data != nullptr || size == 0, EFAULT);
  require(size <= std::numeric_limits<ssize_t>::max(), EINVAL);
  return {static_cast<Byte*>(data), size};
}

void check_flags(int flags, int known) {
  require((flags & ~(known | MSG_DONTWAIT | MSG_NOSIGNAL)) == 0, EOPNOTSUPP);
}

socklen_t address_size(int family) {
  return family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
}

void check_address(const Socket& socket, const sockaddr* address, socklen_t length) {
  require(address != nullptr, EFAULT);
  require(length >= address_size(socket.family()), EINVAL);
  require(address->sa_family == socket.family(), EAFNOSUPPORT);
}

void copy_address(const sockaddr_storage& source, sockaddr* address, socklen_t* length) {
  require(address != nullptr && length != nullptr, EFAULT);
  const socklen_t size = address_size(source.ss_family);
  std::memcpy(address, &source, std::min(*length, size));
  *length = size;
}

template <typename Value>
void copy_option(const Value& source, void* value, socklen_t* length) {
  require(value != nullptr && length != nullptr, EFAULT);
  require(*length >= sizeof source, EINVAL);
  std::memcpy(value, &source, sizeof source);
  *length = sizeof source;
}

// Waits until the peer has all that was sent. False if that takes too long.
bool say_goodbye(const OpenSocket& open) {
  with_errno([&] { open.socket->shut_down(true, true); });
  int drained = 0;
  do {
    drained = with_errno([&] { return wait_for(open, kDrained, kLinger); });
  } while (drained < 0 && errno == EINTR);
  return drained > 0;
}

}  // namespace

int vrs_socket(int domain, int type, int protocol) {
  return with_errno([&] {
    require(domain == AF_INET || domain == AF_INET6, EAFNOSUPPORT);
    require((type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) == SOCK_STREAM, ESOCKTNOSUPPORT);
    require(protocol == 0 || protocol == IPPROTO_TCP, EPROTONOSUPPORT);
    return table().add(std::make_shared<Socket>(domain), (type & SOCK_NONBLOCK) != 0);
  });
}

int vrs_bind(int socket, const sockaddr* address, socklen_t length) {
  return with_errno([&] {
    const auto open = lookup(socket);
    check_address(*open->socket, address, length);
    open->socket->bind(address);
  });
}

int vrs_listen(int socket, int backlog) {
  return with_errno([&] { lookup(socket)->socket->listen(backlog); });
}

int vrs_accept(int socket, sockaddr* address, socklen_t* length) {
  return with_errno([&] {
    const auto open = lookup(socket);
    require(address == nullptr || length != nullptr, EFAULT);
    std::shared_ptr<Socket> accepted;
    while (!(accepted = open->socket->accept())) {
      require(wait_for(*open, POLLIN, patience(*open)), EAGAIN);
    }
    if (address != nullptr) {
      copy_address(accepted->peer_address(), address, length);
    }
    return table().add(std::move(accepted), false);
  });
}

int vrs_connect(int socket, const sockaddr* address, socklen_t length) {
  return with_errno([&] {
    const auto open = lookup(socket);
    check_address(*open->socket, address, length);
    open->socket->connect(address);
    const bool settled = wait_for(*open, kEstablished, patience(*open));
    require(settled && !open->nonblocking, EINPROGRESS);
    const int error = open->socket->option(SOL_SOCKET, SO_ERROR);
    require(error == 0, error);
  });
}

int vrs_shutdown(int socket, int how) {
  return with_errno([&] {
    const auto open = lookup(socket);
    require(how == SHUT_RD || how == SHUT_WR || how == SHUT_RDWR, EINVAL);
    open->socket->shut_down(how != SHUT_WR, how != SHUT_RD);
  });
}

int vrs_close(int socket) {
  return with_errno([&] {
    const auto open = table().remove(socket);
    const bool drained = say_goodbye(*open);
    open->socket->close();
    require(drained, ETIMEDOUT);
  });
}

ssize_t vrs_send(int socket, const void* data, size_t size, int flags) {
  return with_errno<ssize_t>([&] {
    const auto open = lookup(socket);
    const auto bytes = bytes_at<const std::uint8_t>(data, size);
    check_flags(flags, MSG_WAITALL | MSG_MORE);
    return transfer(*open, POLLOUT, flags, size,
                    [&](std::size_t done) { return open->socket->send(bytes.subspan(done)); });
  });
}

ssize_t vrs_recv(int socket, void* buffer, size_t size, int flags) {
  return with_errno<ssize_t>([&] {
    const auto open = lookup(socket);
    const auto bytes = bytes_at<std::uint8_t>(buffer, size);
    check_flags(flags, MSG_WAITALL | MSG_PEEK);
    const bool peek = (flags & MSG_PEEK) != 0;
    const std::size_t enough = (flags & MSG_WAITALL) != 0 && !peek ? size : 1;
    return transfer(*open, POLLIN, flags, enough, [&](std::size_t done) {
      return open->socket->receive(bytes.subspan(done), peek);
    });
  });
}

int vrs_poll(pollfd* watched, nfds_t count, int timeout_ms) {
  return with_errno([&] {
    require(watched != nullptr || count == 0, EFAULT);
    std::vector<Watch> watches;
    for (const pollfd& entry : std::span(watched, count)) {
      const auto open = table().find(entry.fd);
      watches.push_back({.socket = open ? open->socket : nullptr,
                         .descriptor = entry.fd,
                         .events = static_cast<unsigned short>(entry.events) | kAlwaysReported});
    }
    const int ready = wait(watches, milliseconds{timeout_ms});
    for (std::size_t i = 0; i < count; ++i) {
      watched[i].revents = static_cast<short>(watches[i].ready);
    }
    return ready;
  });
}

int vrs_getsockname(int socket, sockaddr* address, socklen_t* length) {
  return with_errno(
      [&] { copy_address(lookup(socket)->socket->local_address(), address, length); });
}

int vrs_getpeername(int socket, sockaddr* address, socklen_t* length) {
  return with_errno([&] { copy_address(lookup(socket)->socket->peer_address(), address, length); });
}

int vrs_setsockopt(int socket, int level, int name, const void* value, socklen_t length) {
  return with_errno([&] {
    const auto open = lookup(socket);
    int number = 0;
    require(value != nullptr, EFAULT);
    require(length >= sizeof number, EINVAL);
    std::memcpy(&number, value, sizeof number);
    open->socket->set_option(level, name, number);
  });
}

int vrs_getsockopt(int socket, int level, int name, void* value, socklen_t* length) {
  return with_errno([&] {
    const auto open = lookup(socket);
    if (level == VRS_SOL_RDMA && name == VRS_COUNTERS) {
      copy_option(open->socket->counters(), value, length);
    } else {
      copy_option(open->socket->option(level, name), value, length);
    }
  });
}

int vrs_fcntl(int socket, int command, int argument) {
  return with_errno([&] {
    const auto open = lookup(socket);
    if (command == F_GETFL) {
      return O_RDWR | (open->nonblocking ? O_NONBLOCK : 0);
    }
    require(command == F_SETFL, EINVAL);
    open->nonblocking = (argument & O_NONBLOCK) != 0;
    return 0;
  });
}

off_t vrs_iomap(int socket, void* buffer, size_t size, int protection, int flags, off_t offset) {
  return with_errno<off_t>([&] {
    const auto open = lookup(socket);
    require(protection == PROT_WRITE && flags == 0 && offset >= -1, EINVAL);
    const off_t start = offset == -1 ? reinterpret_cast<off_t>(buffer) : offset;
    open->socket->map(bytes_at<std::uint8_t>(buffer, size), start);
    return start;
  });
}

int vrs_iounmap(int socket, void* buffer, size_t size) {
  return with_errno([&] { lookup(socket)->socket->unmap(bytes_at<std::uint8_t>(buffer, size)); });
}

ssize_t vrs_iowrite(int socket, const void* data, size_t size, off_t offset, int flags) {
  return with_errno<ssize_t>([&] {
    const auto open = lookup(socket);
    const auto bytes = bytes_at<const std::uint8_t>(data, size);
    check_flags(flags, MSG_WAITALL);
    require(offset >= 0, EINVAL);
    return transfer(*open, kCanPlace, flags, size, [&](std::size_t done) {
      return open->socket->place(bytes.subspan(done), offset + done);
    });
  });
}
