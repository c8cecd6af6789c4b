#pragma once

#include <optional>

#include "verbena/cosim/bridge/fabric_folder.hpp"
#include "verbena/cosim/bridge/live_program_io.hpp"
#include "verbena/cosim/control/control.hpp"
#include "verbena/cosim/live/subnet_watch.hpp"
#include "verbena/cosim/live/tap_device.hpp"
#include "verbena/cosim/live/wall_clock_pacer.hpp"
#include "verbena/host/process/signals.hpp"

namespace verbena::live {

// The main loop of a fabric that real programs use. It connects a session to the bridge's server,
// `verbena ctl`, a TAP device and a recording, and runs OpenSM if the scenario asks for it.
class LiveFabric final : private Server::Listener {
 public:
  // OpenSM's log goes to `log_folder`, and all input is written to `recording`, if they are given.
  LiveFabric(platform::Session& session, const FabricFolder& folder, Server& server,
             const std::optional<std::filesystem::path>& log_folder,
             recording::File* recording = nullptr);
  ~LiveFabric();

  // One pass of the loop: sleeps until there is work, serves the programs, and then simulates
  // briefly, at most to `limit`. A signal or a child's exit also ends the sleep.
  void turn(Picoseconds limit = kLatest);

  // Whether the subnet is up and multicast groups are joined, so that flows can start.
  bool subnet_is_ready() const { return !watch_; }
  // The engine with which OpenSM routed, or empty if OpenSM is not run.
  std::string routing_engine() const { return opensm_ ? opensm_->routing() : ""; }
  // Starts the scenario's flows, with no end time, the first time that the subnet is ready.
  void start_traffic_when_ready();
  // Nothing after this is recorded. Throws InputError if the recording could not be written.
  void end_recording();
  // Returns each terminating signal once. `verbena ctl stop` counts as SIGTERM.
  std::optional<int> take_stop_signal() { return std::exchange(stop_signal_, std::nullopt); }

 private:
  static constexpr Picoseconds kLatest = milliseconds(std::int64_t{50} * 24 * 60 * 60 * 1000);

  void message_arrived(const ClientId& client, bridge::Message& message) override;
  void client_left(const ClientId& client) override;
  void flush_recording();
  void plug_tap(const formats::TapSettings& settings);
  void take_frames();
  void take_new_descriptions();

  platform::Session& session_;
  Server& server_;
  process::Signals signals_;
  formats::NodeNames names_;
  ClockHolds holds_;
  PauseState pause_state_;
  WallClockPacer pacer_;
  LiveProgramIo io_;
  std::unique_ptr<recording::Recorder> recorder_;
  Programs programs_;
  Control control_;
  std::optional<TapDevice> tap_;
  std::optional<OpenSm> opensm_;
  std::optional<SubnetWatch> watch_;
  std::chrono::steady_clock::time_point next_look_;
  std::optional<int> stop_signal_;
};

}  // namespace verbena::live
