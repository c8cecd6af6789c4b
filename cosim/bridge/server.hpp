#pragma once

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <map>
#include <set>
#include <variant>

#include "verbena/cosim/bridge/ring_server.hpp"
#include "verbena/cosim/bridge/router.hpp"
#include "verbena/host/bridge/message.hpp"
#include "verbena/host/bridge/spin_wait.hpp"

namespace verbena::live {

// The simulator's end of the bridge. It does the handshake with each client, decodes and checks its
// messages, and passes them to a Listener.
class Server final : private Router::Listener {
 public:
  class Listener {
   public:
    // Called only after the client's handshake. Throwing BridgeError disconnects that client.
    virtual void message_arrived(const ClientId& client, bridge::Message& message) = 0;
    virtual void client_left(const ClientId& client) = 0;

   protected:
    ~Listener() = default;
  };

  explicit Server(std::filesystem::path fabric_folder);

  // Also accepts TCP connections at [ADDRESS:]PORT. Returns the path of the ticket file that
  // clients need. Throws InputError.
  std::filesystem::path listen(const std::string& address);

  // Sleeps until there is something to dispatch, `descriptor` is readable or `longest` has passed.
  // Returns whether `descriptor` is readable.
  bool wait(std::chrono::milliseconds longest, int descriptor);
  // From now on wait() also ends when this is readable.
  void watch(int descriptor) { watched_.push_back({descriptor, POLLIN}); }
  // Whether the last wait() found that one readable.
  bool was_readable(int descriptor) const {
    return std::ranges::any_of(
        watched_, [=](const pollfd& each) { return each.fd == descriptor && each.revents != 0; });
  }
  void dispatch(Listener& listener);

  // These queue a message, which is sent by the next wait() at the latest. An unsolicited MAD is
  // dropped if the client is far behind, as a full receive queue would drop it.
  void send(const ClientId& client, const bridge::Message& message);
  void reply(const ClientId& client, bridge::CallId call, std::uint32_t value = 0,
             std::string body = {});

  // Sends a DmaRead or a DmaWrite to the client's DMA helper, or to the client if it has none, and
  // blocks until the DmaDone. Other messages stay queued for dispatch(). Returns nothing if the
  // client leaves, or if a signal or `verbena ctl stop` ends the fabric.
  std::optional<bridge::Message> dma(const ClientId& client, const bridge::Message& request);
  void tell_dma_helper(const ClientId& client, const bridge::Message& message);
  std::optional<pid_t> process_of(const ClientId& client) const {
    return router_of(client).process_of(client);
  }

 private:
  using Clock = std::chrono::steady_clock;

  // What waits for dispatch().
  struct ClientEvent {
    struct Left {};
    struct Breach {
      std::string what;
    };

    const bridge::Message* message_of(bridge::Kind kind) const {
      const auto* message = std::get_if<bridge::Message>(&what);
      return message != nullptr && message->kind == kind ? message : nullptr;
    }

    ClientId client;
    std::variant<Left, Breach, bridge::Message> what;
  };

  bool wait_for_input(std::chrono::milliseconds longest, int descriptor);
  bool poll_descriptors(std::chrono::milliseconds longest);
  void collect_events();
  void collect_from_ring(const ClientId& client);
  void handle(ClientEvent& event, Listener& listener);
  void greet(const ClientId& client, const bridge::Message& hello);
  bool answer_about_dma(const ClientId& client, const bridge::Message& call);
  std::optional<bridge::Message> await_dma(const ClientId& sender);
  bool stop_is_requested();
  void forget(const ClientId& client, Listener& listener);
  void add(std::unique_ptr<Router> router);
  Router& router_of(const ClientId& client) const;
  void frame_arrived(const ClientId& client, std::string_view frame, bool has_more) override;
  void connection_ended(const ClientId& client) override;

  std::filesystem::path folder_;
  RingServer rings_;
  std::vector<std::unique_ptr<Router>> routers_;
  std::vector<pollfd> watched_{{-1, POLLIN}};  // the caller's, then all others
  bridge::SpinWait spin_;
  Clock::time_point next_poll_;
  bool routers_have_work_ = true;
  std::set<ClientId> clients_;
  std::map<ClientId, ClientId> dma_helpers_;  // by the client that each serves
  std::deque<ClientEvent> events_;
};

}  // namespace verbena::live
