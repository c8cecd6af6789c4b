#pragma once

#include <mutex>

#include "verbena/host/rsocket/stream.hpp"

namespace verbena::rsocket {

// Readiness that poll has no name for.
constexpr unsigned kCanPlace = 1U << 16;
constexpr unsigned kDrained = 1U << 17;
constexpr unsigned kEstablished = 1U << 18;  // or failed to be

// A socket's life, as the connection manager drives it. Any thread may call, and no call waits.
class Socket {
 public:
  // Become readable when there are events to take: the CM's, and the completion queue's.
  using Descriptors = std::array<int, 2>;

  explicit Socket(int family);

  void bind(const sockaddr* address);
  void listen(int backlog);
  // Null if nobody is waiting.
  std::shared_ptr<Socket> accept();
  void connect(const sockaddr* address);
  void shut_down(bool reading, bool writing);
  // Frees all but the object, and fails the calls that still wait.
  void close();

  // Each returns a number of bytes, or nothing if it would have to wait.
  std::optional<std::size_t> send(std::span<const std::uint8_t> data);
  std::optional<std::size_t> place(std::span<const std::uint8_t> data, std::uint64_t offset);
  std::optional<std::size_t> receive(std::span<std::uint8_t> buffer, bool peek);
  void map(std::span<std::uint8_t> buffer, std::uint64_t offset);
  void unmap(std::span<std::uint8_t> buffer);

  void set_option(int level, int name, int value);
  int option(int level, int name);
  vrs_counters counters();
  sockaddr_storage local_address();
  sockaddr_storage peer_address();
  int family() const { return family_; }

  // Those of `events` that hold now.
  unsigned ready(unsigned events);
  // One thread may take the event that another sleeps for, so each sleeper leaves an alarm.
  Descriptors watch(const EventFd* alarm);
  void unwatch(const EventFd* alarm, bool cm_event, bool completion_event);

 private:
  enum class State : std::uint8_t {
    kIdle,
    kListening,
    kConnecting,
    kAccepting,
    kConnected,
    kEnded,
    kClosed
  };
  using CmId = Owned<rdma_cm_id, rdma_destroy_id>;
  struct CmEvent;

  Socket(int family, const Options& options, CmId id);

  std::unique_lock<std::mutex> enter();
  template <typename Action>
  void or_end(Action action);
  void end(int error);
  void progress();
  void wake_sleepers() const;
  bool may_write();
  unsigned readiness() const;

  void take_cm_events();
  void handle(const CmEvent& event);
  void send_request();
  void take_request(const CmEvent& event);
  void reply(const Greeting& peer);
  void establish(const CmEvent& event);

  const int family_;
  std::mutex mutex_;
  State state_ = State::kIdle;
  int error_ = 0;
  Options options_;
  Owned<rdma_event_channel, rdma_destroy_event_channel> channel_;
  CmId id_;
  std::optional<Stream> stream_;
  std::shared_ptr<Socket> accepted_;
  std::vector<const EventFd*> alarms_;
};

// Runs a step that the caller did not ask for, whose failure belongs to the connection.
template <typename Action>
void Socket::or_end(Action action) {
  try {
    action();
  } catch (const std::system_error& error) {
    end(error.code().value());
  }
}

}  // namespace verbena::rsocket
