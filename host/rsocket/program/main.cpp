#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "verbena/host/rsocket/program/exchange.hpp"

namespace verbena::rstream {
namespace {

enum class ExitStatus : std::uint8_t { kSuccess, kFailure, kBadInput };

void measure(const ConnectionSettings& settings, const Exchange& exchange, bool placement) {
  const RsocketConnection connection(settings);
  fmt::print("connected: encoding={} sgl={}\n",
             connection.option(VRS_EXTENDED) != 0 ? "extended" : "stock",
             connection.option(VRS_SGL_SIZE));
  std::fflush(stdout);
  const double seconds =
      (placement ? place : stream)(connection, exchange, settings.server.has_value()).count();
  const vrs_counters counters = connection.counters();
  connection.close();

  const std::uint64_t transfers = 2ULL * exchange.count * exchange.iterations;
  const std::uint64_t bytes = transfers * exchange.size;
  fmt::print("{}: bytes={} seconds={:.6f} gbps={:.3f} us_per_transfer={:.2f}\n",
             exchange.verify ? "verified" : "done", bytes, seconds,
             static_cast<double>(bytes) * 8e-9 / seconds,
             seconds * 1e6 / static_cast<double>(transfers));
  fmt::print("counters: messages_sent={} messages_received={} placements={} sgl_used={}\n",
             counters.data_messages_sent, counters.data_messages_received,
             counters.placement_writes, counters.sgl_entries_used);
}

ExitStatus run(int argc, char** argv) {
  ConnectionSettings settings;
  Exchange exchange;
  bool placement = false;
  const CLI::Range positive(1, std::numeric_limits<int>::max());
  const CLI::AsSizeValue bytes(false);

  CLI::App app("Streams, verifies and times data over rsocket, against itself or stock rstream.",
               "verbena-rstream");
  app.add_option("-s,--server", settings.server, "Connect to this host; without it, listen");
  app.add_option("-b,--bind", settings.bind, "The local address");
  app.add_option("-p,--port", settings.port, "The port")->capture_default_str();
  app.add_option("-S,--size", exchange.size, "Bytes in a transfer")
      ->transform(bytes)
      ->check(positive)
      ->capture_default_str();
  app.add_option("-C,--count", exchange.count, "Transfers each way in an iteration")
      ->check(positive)
      ->capture_default_str();
  app.add_option("-I,--iterations", exchange.iterations, "Iterations")
      ->check(positive)
      ->capture_default_str();
  app.add_option("-B,--buffer", settings.buffer_size, "Bytes in each socket buffer")
      ->transform(bytes);
  app.add_option("--sgl", settings.sgl_size, "Entries in this side's target SGL");
  app.add_flag("-v,--verify", exchange.verify, "Send and check a pattern, as rstream -T v does");
  app.add_flag("--place", placement, "Write into the peer's mapping, as riostream does");
  app.add_flag("--nonblocking", settings.nonblocking, "Use non-blocking calls and poll");
  app.add_flag("!--stock", settings.extended, "Neither offer nor accept the extended encoding");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::kSuccess : ExitStatus::kBadInput;
  }
  settings.iomap_size = placement ? 1 : 0;
  measure(settings, exchange, placement);
  return ExitStatus::kSuccess;
}

}  // namespace
}  // namespace verbena::rstream

int main(int argc, char** argv) {
  try {
    return static_cast<int>(verbena::rstream::run(argc, argv));
  } catch (const std::exception& error) {
    std::cerr << "verbena-rstream: " << error.what() << '\n';
    return static_cast<int>(verbena::rstream::ExitStatus::kFailure);
  }
}
