#include "verbena/cosim/live/live_fabric.hpp"

#include "verbena/cosim/platform/manager_port.hpp"
#include "verbena/cosim/replay/replay.hpp"

namespace verbena::live {

using namespace std::chrono_literals;

namespace {

std::uint32_t milliseconds_since_halt(const platform::Session& session) {
  if (session.debugger() == nullptr) {
    return bridge::kNoDebugger;
  }
  const auto since = std::chrono::steady_clock::now() - session.debugger()->resumed_at();
  return static_cast<std::uint32_t>(std::min<std::int64_t>(since / 1ms, bridge::kNoDebugger - 1));
}

}  // namespace

LiveFabric::LiveFabric(platform::Session& session, const FabricFolder& folder, Server& server,
                       const std::optional<std::filesystem::path>& log_folder,
                       recording::File* recording)
    : session_(session),
      server_(server),
      names_(session.platform().topology()),
      holds_(session.platform().calendar()),
      pause_state_(session),
      pacer_(session, holds_, pause_state_),
      io_(server, folder.path(), holds_),
      recorder_(recording == nullptr
                    ? nullptr
                    : std::make_unique<recording::Recorder>(
                          *recording, io_, session.platform().calendar(), folder.path())),
      programs_(recorder_ ? static_cast<ProgramIo&>(*recorder_) : io_, session.hosts(),
                session.platform().topology(), names_),
      control_({session, names_, pause_state_, programs_, folder.path().filename()}) {
  const formats::Scenario& scenario = session.platform().scenario();
  if (scenario.manager.kind == formats::Manager::kOpenSm) {
    const formats::NodeIndex host = platform::manager_port(scenario).node;
    const std::filesystem::path home = io_.folder_of({scenario.topology, host});
    Environment environment = host_environment(folder.path(), scenario.topology[host].name, home);
    environment["OSM_CACHE_DIR"] = home;  // no LIDs from another run
    opensm_.emplace(scenario, environment, home, log_folder.value_or(home) / "opensm.log");
  }
  if (scenario.manager.kind != formats::Manager::kBuiltin) {
    watch_.emplace(session, opensm_ ? &*opensm_ : nullptr, recorder_.get());
  }
  if (scenario.offload.tap) {
    plug_tap(*scenario.offload.tap);
  }
  if (session.debugger() != nullptr) {
    server_.watch(session.debugger()->request_descriptor());
  }
}

LiveFabric::~LiveFabric() {
  if (tap_) {
    session_.platform().ethernet()->set_far_end({});
  }
}

void LiveFabric::plug_tap(const formats::TapSettings& settings) {
  server_.watch(tap_.emplace(settings).descriptor());
  session_.platform().ethernet()->set_far_end([this](wire::ConstBytes frame) {
    if (recorder_) {
      recorder_->frame_sent(frame);
    }
    tap_->send(frame);
  });
}

// Only so many in one turn, so that a flood leaves time for all else.
void LiveFabric::take_frames() {
  constexpr int kMostFrames = 256;
  for (int taken = 0; tap_ && taken < kMostFrames; ++taken) {
    const std::optional<wire::ConstBytes> frame = tap_->receive();
    if (!frame) {
      return;
    }
    if (recorder_) {
      recorder_->input(recording::EntryKind::kFrameIn, {frame->begin(), frame->end()});
    }
    session_.platform().ethernet()->frame_arriving(*frame);
  }
}

// They go the way of a `ctl` command, so that a recording has them.
void LiveFabric::take_new_descriptions() {
  const ClientId nobody = "node_desc";
  for (const auto& [node, text] : io_.take_new_descriptions()) {
    const bridge::Message command{
        {.kind = bridge::Kind::kControl},
        bridge::join_words({"node-desc", session_.platform().topology()[node].name, text})};
    if (recorder_) {
      recorder_->message_arrived(nobody, command);
    }
    control_.repeat(command);
  }
}

void LiveFabric::turn(Picoseconds limit) {
  // A fabric that waits for its user's manager may do so for days.
  const std::chrono::milliseconds between_looks = opensm_ ? 10ms : 100ms;
  const std::chrono::milliseconds sleep = pacer_.time_to_sleep(limit);
  if (server_.wait(watch_ ? std::min(sleep, between_looks) : sleep, signals_.descriptor())) {
    if (const std::optional<int> signal = signals_.take()) {
      stop_signal_ = signal;
    }
  }
  pacer_.catch_up(limit);
  take_new_descriptions();
  server_.dispatch(*this);
  take_frames();
  flush_recording();  // before firmware can crash the simulator
  pacer_.simulate(limit);
  control_.answer_finished(server_);
  if (control_.take_stop_request()) {
    stop_signal_ = SIGTERM;
  }
  if (session_.now() >= kLatest) {
    throw std::runtime_error("a fabric cannot stay up for more than 50 simulated days");
  }
  if (watch_ && std::chrono::steady_clock::now() >= next_look_) {
    next_look_ = std::chrono::steady_clock::now() + 5ms;
    if (watch_->is_ready()) {
      watch_.reset();
    }
  }
  flush_recording();
}

void LiveFabric::start_traffic_when_ready() {
  if (subnet_is_ready() && !session_.traffic_started()) {
    if (recorder_) {
      recorder_->input(recording::EntryKind::kTrafficStart);
    }
    session_.start_traffic(kNever);
    flush_recording();
  }
}

void LiveFabric::end_recording() {
  if (recorder_) {
    recorder_->input(recording::EntryKind::kEnd, recording::end_of_run(session_.totals()));
    recorder_->flush();
  }
}

void LiveFabric::flush_recording() {
  if (recorder_) {
    recorder_->flush();
  }
}

void LiveFabric::client_left(const ClientId& client) {
  if (recorder_) {
    recorder_->client_left(client);
  }
  programs_.remove(client);
}

void LiveFabric::message_arrived(const ClientId& client, bridge::Message& message) {
  // These three concern the wall clock alone, so no recording holds them.
  if (message.kind == bridge::Kind::kSinceHalt) {
    return server_.reply(client, message.call, milliseconds_since_halt(session_));
  }
  if (message.kind == bridge::Kind::kSinceHold) {
    return server_.reply(
        client, message.call,
        static_cast<std::uint32_t>(std::min(holds_.time_since_hold(), 1000ms).count()));
  }
  if (recorder_ && message.kind != bridge::Kind::kSleep) {
    recorder_->message_arrived(client, message);
  }
  if (message.kind == bridge::Kind::kControl) {
    control_.handle(server_, client, message);
  } else {
    programs_.handle(client, message);
  }
}

}  // namespace verbena::live
