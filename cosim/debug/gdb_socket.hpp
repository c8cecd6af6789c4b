#pragma once

#include <filesystem>
#include <string>

namespace verbena::debug {

// Listens for GDB, and holds one connection at a time. Nothing here blocks.
class GdbSocket {
 public:
  // At a port on loopback, where 0 is any free one, or else at a path. Throws InputError.
  explicit GdbSocket(const std::string& port_or_path);
  ~GdbSocket();
  GdbSocket(const GdbSocket&) = delete;
  GdbSocket& operator=(const GdbSocket&) = delete;

  // As `target remote` takes it.
  const std::string& address() const { return address_; }
  int listener() const { return listener_; }
  // -1 if there is none.
  int connection() const { return connection_; }

  // Whether a connection has begun. One that comes while there is another is closed.
  bool accept();
  // These two return false if the other end has gone. The second removes what it has sent.
  bool receive(std::string& bytes) const;
  bool send(std::string& bytes) const;
  void hang_up();

 private:
  // Each returns 0 or an errno.
  int bind_to_port(std::uint16_t port);
  int bind_to_path(const std::filesystem::path& path);
  void stop_listening();

  std::string address_;
  std::filesystem::path file_;  // of a unix socket
  int listener_ = -1;
  int connection_ = -1;
};

}  // namespace verbena::debug
