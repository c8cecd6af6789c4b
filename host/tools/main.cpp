#include <arpa/inet.h>
#include <fmt/core.h>
#include <netdb.h>

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <future>
#include <mutex>
#include <optional>

#include "verbena/host/driver/offload/socket.hpp"
#include "verbena/host/tools/relay.hpp"

namespace verbena::cat {
namespace {

using abi::Operation;

enum class ExitStatus : std::uint8_t { kSuccess, kFailure, kBadInput };

struct Arguments {
  std::optional<std::uint16_t> listen;
  std::string host;
  std::uint16_t port = 0;
  std::uint16_t source_port = 0;
  std::optional<std::uint32_t> sl;
  std::uint32_t receive_buffer = 0;
  bool nagle = false;
  bool quick_ack = false;
  bool keepalive = false;
  bool ddp = false;
  Placement placement;
  bool no_input = false;
  bool reset = false;
  bool verbose = false;
};

// At once, as the other direction's thread may be waiting for ever.
[[noreturn]] void end_with(ExitStatus status, const std::string& complaint = {}) {
  static std::mutex first;
  first.lock();
  if (!complaint.empty()) {
    fmt::print(stderr, "verbena-cat: {}\n", complaint);
  }
  std::_Exit(static_cast<int>(status));
}

Ipv4Address address_of(const std::string& host) {
  const addrinfo hints{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &hints, &found) != 0) {
    end_with(ExitStatus::kBadInput, fmt::format("no host is named \"{}\"", host));
  }
  const Ipv4Address address{ntohl(reinterpret_cast<sockaddr_in*>(found->ai_addr)->sin_addr.s_addr)};
  freeaddrinfo(found);
  return address;
}

std::string end_name(Ipv4Address address, TcpPort port) {
  return fmt::format("{}:{}", driver::dotted(address), raw(port));
}

abi::Ends open_connection(const OffloadSocket& socket, const Arguments& arguments) {
  namespace flag = abi::flag;
  abi::Command command{
      .flags = (arguments.nagle ? flag::kNagle : 0) | (arguments.quick_ack ? flag::kQuickAck : 0) |
               (arguments.keepalive ? flag::kKeepalive : 0) |
               (arguments.ddp ? flag::kPlacement : 0) | (arguments.sl ? flag::kHasSl : 0),
      .bytes = arguments.receive_buffer,
      .local_port = TcpPort{arguments.listen.value_or(arguments.source_port)},
      .sl = arguments.sl.value_or(0)};
  abi::Ends ends;
  if (!arguments.listen) {
    command.operation = Operation::kConnect;
    command.peer = address_of(arguments.host);
    command.peer_port = TcpPort{arguments.port};
    socket.ask(command, ends, fmt::format("connecting to {}:{}", arguments.host, arguments.port));
    return ends;
  }
  const OffloadSocket listener;
  command.operation = Operation::kListen;
  listener.ask(command, ends, fmt::format("listening on port {}", *arguments.listen));
  if (arguments.verbose) {
    fmt::print(stderr, "listening: {}\n",
               end_name(ends.tuple.local_address, ends.tuple.local_port));
  }
  socket.ask({.operation = Operation::kAccept,
              .listener = static_cast<std::uint32_t>(listener.descriptor())},
             ends, "accepting");
  return ends;
}

void relay(const Arguments& arguments) {
  const OffloadSocket socket;
  const auto [tuple, tid] = open_connection(socket, arguments);
  if (arguments.verbose) {
    fmt::print(stderr, "connected: local={} peer={} tid={}\n",
               end_name(tuple.local_address, tuple.local_port),
               end_name(tuple.peer_address, tuple.peer_port), tid);
  }
  std::atomic<bool> resetting = false;
  // After a reset of our own, or one that ends only the sending, what has arrived is still written.
  std::future<Received> receiver = std::async(std::launch::async, [&] {
    try {
      return arguments.ddp ? place_to_output(socket, arguments.placement)
                           : receive_to_output(socket);
    } catch (const std::system_error& error) {
      end_with(resetting ? ExitStatus::kSuccess : ExitStatus::kFailure,
               resetting ? "" : error.what());
    }
  });
  std::uint64_t sent = 0;
  try {
    if (arguments.no_input) {
      receiver.wait();
    } else {
      sent = send_input(socket);
    }
    if (arguments.reset) {
      socket.run({.operation = Operation::kFlush}, "sending");
      resetting = true;
      socket.run({.operation = Operation::kAbort}, "resetting");
    } else {
      socket.run({.operation = Operation::kShutdown}, "closing");
      socket.run({.operation = Operation::kAwaitEnd}, "closing");
    }
  } catch (const std::system_error& error) {
    socket.run({.operation = Operation::kAbort}, "resetting");
    receiver.wait();
    end_with(ExitStatus::kFailure, error.what());
  }
  const Received received = receiver.get();
  if (arguments.verbose) {
    fmt::print(stderr, "closed: sent={} received={} buffers={} cancels={}\n", sent, received.bytes,
               received.buffers, received.cancels);
  }
}

ExitStatus run(int argc, char** argv) {
  Arguments arguments;
  const CLI::AsSizeValue bytes(false);
  CLI::App app("Copies standard input and output through a TCP connection that the NIC offloads.",
               "verbena-cat");
  CLI::Option* host = app.add_option("HOST", arguments.host, "A host's name or IPv4 address");
  host->needs(app.add_option("PORT", arguments.port, "Its port")->check(CLI::Range(1, 65'535)));
  CLI::Option* listen =
      app.add_option("-l,--listen", arguments.listen, "Takes one connection; 0 is any free port")
          ->type_name("PORT")
          ->check(CLI::Range(0, 65'535))
          ->excludes(host);
  app.add_option("-p,--source-port", arguments.source_port, "The local port")->excludes(listen);
  app.add_option("--sl", arguments.sl, "The service level; default: the path's")
      ->check(CLI::Range(0, 15))
      ->excludes(listen);
  app.add_flag("-d,--no-input", arguments.no_input, "Sends nothing, and closes after the peer");
  app.add_flag("--reset", arguments.reset, "Ends with a reset, once all input is acknowledged");
  app.add_flag("--nagle", arguments.nagle, "Holds short segments while data is unacknowledged");
  app.add_flag("--quick-ack", arguments.quick_ack, "Does not delay ACKs");
  app.add_flag("--keepalive", arguments.keepalive, "Probes an idle peer");
  app.add_option("-B,--receive-buffer", arguments.receive_buffer, "The window, in bytes")
      ->transform(bytes)
      ->check(CLI::Range(abi::kLeastReceiveBuffer, abi::kMostReceiveBuffer));
  CLI::Option* ddp = app.add_flag("--ddp", arguments.ddp, "Has the card place data in two buffers");
  app.add_option("--ddp-buffer", arguments.placement.buffer_bytes, "Bytes in each")
      ->transform(bytes)
      ->check(CLI::Range(1U, driver::PlacementBuffer::kMostBytes))
      ->capture_default_str()
      ->needs(ddp);
  app.add_option("--ddp-wait", arguments.placement.wait_ms,
                 "Ignores PSH, and cancels buffers that are not full after so long")
      ->type_name("MS")
      ->check(CLI::Range(1, 3'600'000))
      ->needs(ddp);
  app.add_flag("-v,--verbose", arguments.verbose, "Tells of each step on standard error");
  try {
    app.parse(argc, argv);
    if (!arguments.listen && arguments.host.empty()) {
      throw CLI::RequiredError("HOST and PORT, or --listen PORT,");
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::kSuccess : ExitStatus::kBadInput;
  }
  relay(arguments);
  return ExitStatus::kSuccess;
}

}  // namespace
}  // namespace verbena::cat

int main(int argc, char** argv) {
  try {
    return static_cast<int>(verbena::cat::run(argc, argv));
  } catch (const std::exception& error) {
    verbena::cat::end_with(verbena::cat::ExitStatus::kFailure, error.what());
  }
}
