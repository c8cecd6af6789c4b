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

// A session that host programs can use. It runs OpenSM too, if the scenario asks for that.
class LiveFabric final : private Server::Listener {
 public:
  // OpenSM's log goes to `log_folder` if there is one, and all input to `recording`.
  LiveFabric(platform::Session& session, const FabricFolder& folder, Server& server,
             const std::optional<std::filesystem::path>& log_folder,
             recording::File* recording = nullptr);
  ~LiveFabric();

  // Sleeps until there is something to do, then serves the programs and simulates for a moment. A
  // signal or the end of a child ends the sleep too.
  void turn(Picoseconds limit = kLatest);

  // For the flows.
  bool subnet_is_ready() const { return !watch_; }
  // Starts them, without an end, if the subnet is ready and they have not started.
  void start_traffic_when_ready();
  // Nothing after this is recorded. Throws InputError if the recording could not be written.
  void end_recording();
  // Once for each signal that asks for an end. `verbena ctl stop` counts as SIGTERM.
  std::optional<int> take_stop_signal() { return std::exchange(stop_signal_, std::nullopt); }

 private:
  static constexpr Picoseconds kLatest = milliseconds(std::int64_t{50} * 24 * 60 * 60 * 1000);

  void message_arrived(const ClientId& client, bridge::Message& message) override;
  void client_left(const ClientId& client) override;
  void flush_recording();
  void plug_tap(const formats::TapSettings& settings);
  void take_frames();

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
