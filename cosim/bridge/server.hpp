#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "verbena/host/bridge/message.hpp"

namespace verbena::live {

// ZeroMQ's routing id of one connection.
using ClientId = std::string;

// The simulator's end of the bridge. It never waits for a client.
class Server {
 public:
  class Listener {
   public:
    // Only from a client that has shaken hands. Throwing BridgeError ends that client.
    virtual void message_arrived(const ClientId& client, bridge::Message& message) = 0;
    virtual void client_left(const ClientId& client) = 0;

   protected:
    ~Listener() = default;
  };

  explicit Server(const std::filesystem::path& fabric_folder);
  ~Server();

  // Also takes TCP connections at [ADDRESS:]PORT, from those who have the ticket that it writes and
  // returns. Throws InputError.
  std::filesystem::path listen(const std::string& address);

  // Until there is something to dispatch or `descriptor` is readable, which it returns.
  bool wait(std::chrono::milliseconds longest, int descriptor);
  // Whether there was a message.
  bool dispatch(Listener& listener);

  // Data for a client that is far behind is dropped, as a full receive queue would drop it.
  void send(const ClientId& client, const bridge::Message& message);
  void reply(const ClientId& client, bridge::CallId call, std::uint32_t value = 0,
             std::string body = {});

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace verbena::live
