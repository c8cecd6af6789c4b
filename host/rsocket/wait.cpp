#include "verbena/host/rsocket/wait.hpp"

#include <algorithm>

namespace verbena::rsocket {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr std::chrono::microseconds kSpin{10};

int count_ready(std::span<Watch> watches) {
  int count = 0;
  for (Watch& watch : watches) {
    if (watch.socket) {
      watch.ready = watch.socket->ready(watch.events);
    }
    count += watch.ready != 0 ? 1 : 0;
  }
  return count;
}

// One call of poll, with two entries for each watch. Sockets take the events that it finds.
void poll_once(std::span<Watch> watches, milliseconds timeout) {
  const EventFd* alarm = nullptr;
  std::vector<pollfd> entries(2 * watches.size() + 1, {.fd = -1, .events = POLLIN});
  if (timeout.count() != 0) {
    thread_local const EventFd own_alarm;
    alarm = &own_alarm;
    entries.back().fd = alarm->descriptor();
  }
  for (std::size_t i = 0; i < watches.size(); ++i) {
    if (watches[i].socket) {
      const Socket::Descriptors descriptors = watches[i].socket->watch(alarm);
      entries[2 * i].fd = descriptors[0];
      entries[2 * i + 1].fd = descriptors[1];
    } else {
      entries[2 * i] = {watches[i].descriptor, static_cast<short>(watches[i].events)};
    }
  }

  // What completed before its queue was armed raises no event.
  const bool sleeps = alarm != nullptr && count_ready(watches) == 0;
  const int result =
      poll(entries.data(), entries.size(), sleeps ? static_cast<int>(timeout.count()) : 0);
  const int error = errno;

  for (std::size_t i = 0; i < watches.size(); ++i) {
    if (watches[i].socket) {
      watches[i].socket->unwatch(alarm, entries[2 * i].revents != 0,
                                 entries[2 * i + 1].revents != 0);
    } else {
      watches[i].ready = static_cast<unsigned short>(entries[2 * i].revents);
    }
  }
  if (alarm != nullptr && entries.back().revents != 0) {
    alarm->clear();
  }
  require(result >= 0, error);
}

}  // namespace

int wait(std::span<Watch> watches, milliseconds timeout) {
  const Clock::time_point start = Clock::now();
  int count = count_ready(watches);
  while (count == 0 && timeout.count() != 0 && Clock::now() - start < kSpin) {
    count = count_ready(watches);
  }
  if (count != 0 && watches.size() == 1) {
    return count;
  }

  milliseconds left = count != 0 ? milliseconds{0} : timeout;
  while (true) {
    poll_once(watches, left);
    count = count_ready(watches);
    if (count != 0 || left.count() == 0) {
      return count;
    }
    if (timeout.count() > 0) {
      left = std::max(std::chrono::ceil<milliseconds>(start + timeout - Clock::now()),
                      milliseconds{0});
    }
  }
}

}  // namespace verbena::rsocket
