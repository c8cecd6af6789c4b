#include "verbena/cosim/bridge/live_fabric.hpp"

#include "verbena/cosim/platform/manager_port.hpp"

namespace verbena::live {

using namespace std::chrono_literals;

LiveFabric::LiveFabric(platform::Session& session, const FabricFolder& folder, Server& server,
                       const std::optional<std::filesystem::path>& log_folder)
    : session_(session),
      server_(server),
      names_(session.platform().topology()),
      holds_(session.platform().calendar()),
      pacer_(session, holds_),
      programs_(server, session.hosts(), session.platform().topology(), names_, folder.path(),
                holds_),
      control_({session, names_, pacer_, programs_, folder.path().filename()}, server) {
  const formats::Scenario& scenario = session.platform().scenario();
  if (scenario.manager.kind == formats::Manager::kOpenSm) {
    const formats::NodeIndex host = platform::manager_port(scenario).node;
    const std::filesystem::path home = programs_.folder_of(host);
    Environment environment = host_environment(folder.path(), scenario.topology[host].name, home);
    environment["OSM_CACHE_DIR"] = home;  // no LIDs from another run
    opensm_.emplace(scenario.manager, environment, log_folder.value_or(home) / "opensm.log");
  }
  if (scenario.manager.kind != formats::Manager::kBuiltin) {
    watch_.emplace(session, opensm_ ? &*opensm_ : nullptr);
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
  server_.dispatch(*this);
  pacer_.simulate(limit);
  control_.answer_finished_steps();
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
}

void LiveFabric::message_arrived(const ClientId& client, bridge::Message& message) {
  if (message.kind == bridge::Kind::kControl) {
    control_.handle(client, message);
  } else {
    programs_.handle(client, message);
  }
}

}  // namespace verbena::live
