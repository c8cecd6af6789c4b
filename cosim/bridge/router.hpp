#pragma once

#include <sys/types.h>

#include <array>
#include <chrono>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>
#include <zmq.hpp>

#include "verbena/cosim/bridge/client_id.hpp"

namespace verbena::live {

// A ZeroMQ ROUTER, on a unix socket or on TCP with CURVE keys. No call blocks.
class Router {
 public:
  // Limits on the bytes queued for a client that does not read. Above the first, expendable frames
  // are dropped. Above the second, the client is refused.
  static constexpr std::size_t kFarBehindBytes = std::size_t{16} << 20;
  static constexpr std::size_t kHopelessBytes = std::size_t{128} << 20;

  class Listener {
   public:
    virtual void frame_arrived(const ClientId& client, std::string_view frame, bool has_more) = 0;
    virtual void connection_ended(const ClientId& client) = 0;

   protected:
    ~Listener() = default;
  };

  static std::unique_ptr<Router> listen_locally(const std::filesystem::path& fabric_folder);
  // Listens at [ADDRESS:]PORT, and writes the file `ticket`, which a client needs to connect.
  // Throws InputError.
  static std::unique_ptr<Router> listen_on_tcp(const std::string& address,
                                               const std::filesystem::path& ticket);

  // `prefix` starts the ids of its clients.
  explicit Router(std::string_view prefix);
  ~Router();
  Router(const Router&) = delete;
  Router& operator=(const Router&) = delete;

  bool owns(const ClientId& client) const { return client.starts_with(prefix_); }
  // One is readable when take() has work.
  const std::array<int, 3>& descriptors() const { return descriptors_; }
  // Sends what is queued. Returns how soon take() is due whatever the descriptors say, if it is.
  std::optional<std::chrono::milliseconds> flush();
  // Passes received frames to `listener`, a bounded number at a time so that no client starves.
  void take(Listener& listener);
  // Nothing unless the client runs on this machine.
  std::optional<pid_t> process_of(const ClientId& client) const;
  // Frames arrive in order. One that is `expendable` is dropped for a client that is far behind.
  // False if it was dropped.
  bool send(const ClientId& client, std::string frame, bool expendable);

 private:
  using Clock = std::chrono::steady_clock;

  struct Client {
    void add(std::string frame) {
      backlog_bytes += frame.size();
      backlog.push_back(std::move(frame));
    }

    int descriptor = -1;  // of its connection, inside libzmq
    std::optional<pid_t> process;
    // What ZeroMQ did not take at its high-water mark. Each new frame queues behind it.
    std::deque<std::string> backlog;
    std::size_t backlog_bytes = 0;
    bool refused = false;
  };

  // A client whose connection has probably ended.
  struct Suspect {
    Clock::time_point next_probe;
    Clock::duration gap;
  };

  void authenticate();
  void take_frames(Listener& listener);
  Client& client_of(const ClientId& id, zmq::message_t& frame);
  void probe_suspects(Listener& listener);
  int try_to_send(std::string_view client, std::string_view frame);

  std::string prefix_;
  zmq::context_t context_;
  zmq::socket_t router_{context_, zmq::socket_type::router};
  zmq::socket_t monitor_{context_, zmq::socket_type::pair};
  zmq::socket_t authenticator_{context_, zmq::socket_type::rep};
  std::array<int, 3> descriptors_{};
  std::string client_key_;
  std::map<ClientId, Client> clients_;
  std::set<ClientId> backlogged_;
  std::vector<ClientId> refused_;    // since the last take()
  std::set<int> ended_descriptors_;  // whose last frames may still be unread
  std::map<ClientId, Suspect> suspects_;
  bool may_have_input_ = false;  // that no descriptor shows
};

}  // namespace verbena::live
