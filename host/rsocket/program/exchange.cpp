#include "verbena/host/rsocket/program/exchange.hpp"

#include <array>
#include <atomic>
#include <stdexcept>
#include <thread>
#include <vector>

namespace verbena::rstream {
namespace {

using Clock = std::chrono::steady_clock;

// Each direction counts up from 0, a byte at a time, across transfers.
class Pattern {
 public:
  explicit Pattern(bool enabled) : enabled_(enabled) {}

  void fill(std::span<std::uint8_t> data) {
    if (!enabled_) {
      return;
    }
    auto next = static_cast<std::uint8_t>(filled_);
    for (std::uint8_t& byte : data) {
      byte = next++;
    }
    filled_ += data.size();
  }

  void verify(std::span<const std::uint8_t> data) {
    if (!enabled_) {
      return;
    }
    for (std::size_t i = 0; i < data.size(); ++i) {
      if (data[i] != static_cast<std::uint8_t>(verified_ + i)) {
        throw std::runtime_error("byte " + std::to_string(verified_ + i) + " is wrong");
      }
    }
    verified_ += data.size();
  }

 private:
  bool enabled_;
  std::uint64_t filled_ = 0;
  std::uint64_t verified_ = 0;
};

// The client speaks first.
void take_turns(bool is_client, const auto& speak, const auto& listen) {
  if (is_client) {
    speak();
    listen();
  } else {
    listen();
    speak();
  }
}

void stream_round(const RsocketConnection& connection, Pattern& pattern,
                  std::span<std::uint8_t> buffer, unsigned count, bool is_client) {
  take_turns(
      is_client,
      [&] {
        for (unsigned i = 0; i < count; ++i) {
          pattern.fill(buffer);
          connection.send(buffer);
        }
      },
      [&] {
        for (unsigned i = 0; i < count; ++i) {
          connection.receive(buffer);
          pattern.verify(buffer);
        }
      });
}

void synchronise(const RsocketConnection& connection, Pattern& pattern, bool is_client) {
  std::array<std::uint8_t, 16> greeting{};
  stream_round(connection, pattern, greeting, 1, is_client);
}

// Placement raises no completion, so the only sign of it is the memory itself.
void await_marker(const RsocketConnection& connection, std::uint8_t& last_byte,
                  std::uint8_t marker) {
  while (true) {
    const bool was_open = connection.is_open();
    if (std::atomic_ref(last_byte).load(std::memory_order_acquire) == marker) {
      return;
    }
    if (!was_open) {
      throw std::runtime_error("the peer ended the stream early");
    }
    std::this_thread::yield();
  }
}

}  // namespace

std::chrono::duration<double> stream(const RsocketConnection& connection, const Exchange& exchange,
                                     bool is_client) {
  std::vector<std::uint8_t> buffer(exchange.size);
  Pattern pattern(exchange.verify);
  synchronise(connection, pattern, is_client);
  const Clock::time_point start = Clock::now();
  for (unsigned i = 0; i < exchange.iterations; ++i) {
    stream_round(connection, pattern, buffer, exchange.count, is_client);
  }
  return Clock::now() - start;
}

// Every transfer overwrites the one buffer. The last of a turn carries the pattern, and ends in the
// turn's number.
std::chrono::duration<double> place(const RsocketConnection& connection, const Exchange& exchange,
                                    bool is_client) {
  std::vector<std::uint8_t> buffer(exchange.size, 0xff);
  const auto payload = std::span(buffer).first(buffer.size() - 1);
  connection.map(buffer);
  Pattern no_pattern(false);
  synchronise(connection, no_pattern, is_client);

  Pattern pattern(exchange.verify);
  std::uint8_t turn = 0;
  const auto speak = [&] {
    for (unsigned i = 1; i < exchange.count; ++i) {
      connection.place(buffer);
    }
    pattern.fill(payload);
    buffer.back() = turn++;
    connection.place(buffer);
  };
  const auto listen = [&] {
    await_marker(connection, buffer.back(), turn++);
    pattern.verify(payload);
  };
  const Clock::time_point start = Clock::now();
  for (unsigned i = 0; i < exchange.iterations; ++i) {
    take_turns(is_client, speak, listen);
  }
  const Clock::duration elapsed = Clock::now() - start;
  connection.unmap(buffer);
  return elapsed;
}

}  // namespace verbena::rstream
