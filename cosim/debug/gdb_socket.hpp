#pragma once

#include <filesystem>
#include <string>

namespace verbena::debug {

// Listens for GDB, and holds one connection at a time. Nothing here blocks.
class GdbSocket {
 public:
  // Listens on a loopback port (0 picks a free one) or on a unix socket's path. Throws InputError.
  explicit GdbSocket(const std::string& port_or_path);
  ~GdbSocket();
  GdbSocket(const GdbSocket&) = delete;
  GdbSocket& operator=(const GdbSocket&) = delete;

  // The argument for GDB's `target remote`.
  const std::string& address() const { return address_; }
  int listener() const { return listener_; }
  // The connection's descriptor, or -1 if GDB is not connected.
  int connection() const { return connection_; }

  // Returns true if it accepted a new connection. A second one is closed at once.
  bool accept();
  // Both return false if GDB has disconnected. send() removes from `bytes` what it has sent.
  bool receive(std::string& bytes) const;
  bool send(std::string& bytes) const;
  void hang_up();
  void stop_listening();

 private:
  // Each returns 0 or an errno.
  int bind_to_port(std::uint16_t port);
  int bind_to_path(const std::filesystem::path& path);

  std::string address_;
  std::filesystem::path file_;  // of a unix socket
  int listener_ = -1;
  int connection_ = -1;
};

}  // namespace verbena::debug
