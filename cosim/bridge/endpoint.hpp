#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace verbena::live {

// Names one connection, among those of all endpoints.
using ClientId = std::string;

// A place where clients connect: a ROUTER. It never waits for one.
class Endpoint {
 public:
  // Of what a client has not read. Past the first, expendable frames are dropped. Past the second,
  // the client is ended.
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

  // One of these is readable when there is something to take.
  virtual std::vector<int> descriptors() const = 0;
  // Sends what is queued. True if take() should be called again soon, whatever the descriptors say.
  virtual bool flush() = 0;
  // A fair and limited share of what has arrived.
  virtual void take(Listener& listener) = 0;
  // If it is on this machine.
  virtual std::optional<pid_t> process_of(const ClientId& /*client*/) const { return std::nullopt; }
  // Frames arrive in order. One that is `expendable` is dropped for a client that is far behind.
  virtual void send(const ClientId& client, std::string frame, bool expendable) = 0;
};

std::unique_ptr<Endpoint> listen_on_ipc(const std::filesystem::path& fabric_folder);
// At [ADDRESS:]PORT, for those who have the ticket that it writes. Throws InputError.
std::unique_ptr<Endpoint> listen_on_tcp(const std::string& address,
                                        const std::filesystem::path& ticket);

}  // namespace verbena::live
