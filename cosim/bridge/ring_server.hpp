#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "verbena/cosim/bridge/client_id.hpp"
#include "verbena/host/bridge/ring_link.hpp"

namespace verbena::live {

// Gives each program on this machine its rings, and keeps the simulator's ends. No call blocks.
class RingServer {
 public:
  explicit RingServer(const std::filesystem::path& fabric_folder);
  ~RingServer();
  RingServer(const RingServer&) = delete;
  RingServer& operator=(const RingServer&) = delete;

  // Readable when serve_sockets() has work. That returns the clients whose processes have gone.
  int descriptor() const { return epoll_; }
  std::vector<ClientId> serve_sockets();

  bool is_unclaimed(bridge::RingsId id) const;
  void claim(bridge::RingsId id, const ClientId& client);
  void remove(const ClientId& client);
  // Null if it has none.
  bridge::MessageRings* of(const ClientId& client) const;

  bool has_message() const;
  std::vector<ClientId> clients_with_messages() const;
  // Wakes the programs that sleep and have been sent something.
  void ring_bells();
  // See MessageRings.
  void begin_sleep();
  void end_sleep();

 private:
  struct Link {
    std::unique_ptr<bridge::RingLink> link;
    std::optional<ClientId> client;
  };

  void accept_program();
  void drop(bridge::RingsId id);

  int socket_;
  int epoll_;
  std::map<bridge::RingsId, Link> links_;
  std::map<ClientId, bridge::RingLink*> claimed_;
};

}  // namespace verbena::live
