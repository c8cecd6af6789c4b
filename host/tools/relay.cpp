#include "verbena/host/tools/relay.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <deque>
#include <memory>
#include <system_error>
#include <vector>

namespace verbena::cat {
namespace {

using abi::Operation;

template <class Head>
struct WithData {
  Head head;
  std::array<char, abi::kMostTransfer> data;
};

void write_output(std::span<const char> data) {
  while (!data.empty()) {
    const ssize_t written = write(STDOUT_FILENO, data.data(), data.size());
    if (written < 0) {
      throw std::system_error(errno, std::generic_category(), "standard output");
    }
    data = data.subspan(static_cast<std::size_t>(written));
  }
}

// False if the time ran out.
bool await_buffer(const OffloadSocket& socket, std::uint32_t wait_ms, abi::Count& count) {
  try {
    socket.ask({.operation = Operation::kAwaitBuffer, .timeout_us = wait_ms * 1000}, count,
               "receiving");
    return true;
  } catch (const std::system_error& error) {
    if (error.code().value() != ETIME) {
      throw;
    }
    return false;
  }
}

}  // namespace

std::uint64_t send_input(const OffloadSocket& socket) {
  const auto message = std::make_unique<WithData<abi::Command>>();
  message->head.operation = Operation::kSend;
  for (std::uint64_t sent = 0;;) {
    const ssize_t got = read(STDIN_FILENO, message->data.data(), message->data.size());
    if (got < 0) {
      throw std::system_error(errno, std::generic_category(), "standard input");
    }
    if (got == 0) {
      return sent;
    }
    const auto bytes = static_cast<std::size_t>(got);
    socket.run({reinterpret_cast<const char*>(message.get()), sizeof(abi::Command) + bytes},
               "sending");
    sent += bytes;
  }
}

Received receive_to_output(const OffloadSocket& socket) {
  const auto response = std::make_unique<WithData<abi::Count>>();
  Received received;
  while (response->head.at_end == 0) {
    socket.ask({.operation = Operation::kReceive, .bytes = abi::kMostTransfer}, *response,
               "receiving");
    write_output(std::span(response->data).first(response->head.bytes));
    received.bytes += response->head.bytes;
  }
  return received;
}

// The card fills one buffer while the other is written out.
Received place_to_output(const OffloadSocket& socket, const Placement& placement) {
  // They are never freed, as after an error the card may still have them.
  static std::array<std::vector<char>, 2> buffers;
  std::deque<std::vector<char>*> posted;
  const auto post = [&](std::vector<char>& buffer) {
    buffer.resize(placement.buffer_bytes);
    socket.run({.operation = Operation::kPostBuffer,
                .flags = placement.wait_ms == 0 ? 0 : abi::flag::kIgnorePush,
                .address = reinterpret_cast<std::uint64_t>(buffer.data()),
                .bytes = placement.buffer_bytes},
               "posting a buffer");
    posted.push_back(&buffer);
  };
  Received received;
  abi::Count count;
  const auto pass_on = [&]() -> std::vector<char>& {
    std::vector<char>& buffer = *posted.front();
    posted.pop_front();
    write_output(std::span(buffer).first(count.bytes));
    received.bytes += count.bytes;
    received.buffers += count.bytes > 0 ? 1 : 0;
    return buffer;
  };
  while (count.at_end == 0) {
    if (posted.empty()) {
      post(buffers[0]);
      post(buffers[1]);
    }
    if (await_buffer(socket, placement.wait_ms, count)) {
      post(pass_on());
      continue;
    }
    socket.run({.operation = Operation::kCancelBuffers}, "cancelling");
    ++received.cancels;
    while (!posted.empty() && count.at_end == 0) {
      await_buffer(socket, 0, count);
      pass_on();
    }
  }
  return received;
}

}  // namespace verbena::cat
