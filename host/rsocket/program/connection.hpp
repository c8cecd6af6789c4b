#pragma once

#include <optional>
#include <span>
#include <string>

#include "verbena/host/rsocket/rsocket.h"

namespace verbena::rstream {

struct ConnectionSettings {
  std::optional<std::string> server;  // to connect to; without one, this side listens
  std::optional<std::string> bind;
  std::string port = "7471";
  std::optional<int> buffer_size;
  std::optional<int> sgl_size;
  int iomap_size = 0;
  bool extended = true;
  bool nonblocking = false;
};

// One rsocket connection, whose transfers are whole or throw.
class RsocketConnection {
 public:
  explicit RsocketConnection(const ConnectionSettings& settings);

  void send(std::span<const std::uint8_t> data) const;
  void receive(std::span<std::uint8_t> buffer) const;
  // Both sides map at offset 0.
  void map(std::span<std::uint8_t> buffer) const;
  void unmap(std::span<std::uint8_t> buffer) const;
  void place(std::span<const std::uint8_t> data) const;
  bool is_open() const;
  void close() const;

  int option(int name) const;
  vrs_counters counters() const;

 private:
  void accept(const ConnectionSettings& settings);
  void connect(const ConnectionSettings& settings);
  template <typename Step>
  void repeat(const char* what, short events, std::size_t size, Step step) const;

  int socket_ = -1;
};

}  // namespace verbena::rstream
