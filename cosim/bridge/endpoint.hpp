#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace verbena::live {

// Identifies a connection. It is unique across all endpoints.
using ClientId = std::string;

// A listening socket, unix or TCP, that acts as a ZeroMQ ROUTER. No call blocks.
class Endpoint {
 public:
  // Limits on the bytes queued for a client that does not read. Above the first, expendable frames
  // are dropped. Above the second, the client is disconnected.
  static constexpr std::size_t kFarBehindBytes = std::size_t{16} << 20;
  static constexpr std::size_t kHopelessBytes = std::size_t{128} << 20;

  class Listener {
   public:
    virtual void frame_arrived(Endpoint& from, const ClientId& client, std::string_view frame,
                               bool has_more) = 0;
    virtual void connection_ended(const ClientId& client) = 0;

   protected:
    ~Listener() = default;
  };

  virtual ~Endpoint() = default;

  // The descriptors to poll. One is readable when take() has work.
  virtual std::vector<int> descriptors() const = 0;
  // Sends what is queued. True if take() should be called again soon, whatever the descriptors say.
  virtual bool flush() = 0;
  // Passes received frames to `listener`, a bounded number at a time so that no client starves.
  virtual void take(Listener& listener) = 0;
  // The client's process id, if it runs on this machine.
  virtual std::optional<pid_t> process_of(const ClientId& /*client*/) const { return std::nullopt; }
  // Frames arrive in order. One that is `expendable` is dropped for a client that is far behind.
  virtual void send(const ClientId& client, std::string frame, bool expendable) = 0;
};

std::unique_ptr<Endpoint> listen_on_ipc(const std::filesystem::path& fabric_folder);
// Listens at [ADDRESS:]PORT, and writes the file `ticket`, which a client needs to connect. Throws
// InputError.
std::unique_ptr<Endpoint> listen_on_tcp(const std::string& address,
                                        const std::filesystem::path& ticket);

}  // namespace verbena::live
