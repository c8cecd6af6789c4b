#include "verbena/cosim/debug/gdb_hub.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

#include "verbena/cosim/bridge/fabric_folder.hpp"
#include "verbena/cosim/debug/gdb_requests.hpp"
#include "verbena/cosim/debug/gdb_server.hpp"
#include "verbena/cosim/debug/time_travel.hpp"
#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/report/quoting.hpp"
#include "verbena/host/process/signals.hpp"

namespace verbena::debug {
namespace {

using Clock = std::chrono::steady_clock;
using cpu::Halt;

class GdbHub final : public platform::DebugPort, private GdbServer::Owner {
 public:
  GdbHub(platform::Platform& platform, GdbOptions options)
      : platform_(platform),
        fabric_folder_(std::move(options.fabric_folder)),
        travel_(servers_, platform.calendar(), std::move(options.why_not_backwards)) {
    for (const auto& [node, port_or_path] : options.cores) {
      open(node, port_or_path, "--gdb").wait_for_gdb();
    }
    uninvited_ = servers_.size();
    if (fabric_folder_) {
      requests_.emplace(*fabric_folder_);
    }
  }

  void poll() override {
    if (!travel_.is_replaying()) {
      exchange_with_all();
      serve();
    }
  }

  bool is_serving() const override { return !servers_.empty(); }
  int request_descriptor() const override { return requests_ ? requests_->listener() : -1; }

  void run_is_ending() override {
    const bool has_missed_target = travel_.run_is_ending();
    for (GdbServer& server : servers_) {
      if (server.stops_at_end() || (has_missed_target && server.stub() != nullptr)) {
        server.hold({Halt::Reason::kEndOfRun});
      }
    }
    serve();
  }

  std::chrono::nanoseconds time_halted() const override { return time_halted_; }
  Clock::time_point resumed_at() const override { return resumed_at_; }

 private:
  GdbServer& open(formats::NodeIndex node, const std::optional<std::string>& port_or_path,
                  const std::string& asked_by) {
    const auto known = std::ranges::find(servers_, node, &GdbServer::node);
    if (known != servers_.end()) {
      return *known;
    }
    const std::string& name = platform_.topology()[node].name;
    const Origin origin{asked_by + ' ' + name};
    if (platform_.riscv_core(node) == nullptr) {
      throw InputError(origin,
                       fmt::format("that node runs its firmware natively; give it a RISC-V core "
                                   "with --set firmware.cpu=riscv --set firmware.nodes={}",
                                   report::shell_word(name)));
    }
    if (servers_.size() == kMostCores) {
      throw InputError(origin, fmt::format("at most {} cores can be debugged", kMostCores));
    }
    GdbServer::Owner& owner = *this;
    return servers_.emplace_back(owner, platform_, node,
                                 port_or_path ? *port_or_path : private_socket().string());
  }

  // The folder of a simulator that was killed is cleared away by the next.
  std::filesystem::path private_socket() {
    if (!fabric_folder_ && !own_folder_) {
      own_folder_.emplace(fmt::format("gdb-{}", getpid()));
    }
    return (fabric_folder_ ? *fabric_folder_ : own_folder_->path()) /
           (servers_.empty() ? "gdb" : fmt::format("gdb{}", servers_.size()));
  }

  bool wants_halt(GdbServer& server) override {
    arrival_ = travel_.before_instruction(server);
    return arrival_.has_value();
  }

  void core_halted(GdbServer& server, const Halt& halt) override {
    if (travel_.is_replaying() || (!arrival_ && !server.is_wanted(halt))) {
      return;
    }
    const bool is_before_instruction =
        halt.reason != Halt::Reason::kWatchpoint && halt.reason != Halt::Reason::kCrash;
    std::optional<Halt> next = std::exchange(arrival_, {}).value_or(halt);
    while (next) {
      server.hold(next->reason == Halt::Reason::kRequest ? Halt{Halt::Reason::kStep} : *next);
      serve();
      // The history of a GDB that has just connected starts with this very instruction.
      next = is_before_instruction && !travel_.has_history() ? travel_.before_instruction(server)
                                                             : std::nullopt;
    }
  }

  bool is_held() const { return std::ranges::any_of(servers_, &GdbServer::is_holding); }

  // Until every GDB lets its core go on.
  void serve() {
    if (!is_held()) {
      return;
    }
    const Clock::time_point began = Clock::now();
    const process::EndingSignals signals;
    signal_descriptor_ = signals.descriptor();
    // Cores start one after the other, and the first one's halt keeps the others from theirs.
    std::for_each_n(servers_.begin(), std::exchange(uninvited_, 0),
                    [](const GdbServer& server) { server.invite(); });
    for (exchange_with_all(); is_held(); exchange_with_all()) {
      if (!wait(-1)) {
        stop_serving();
      }
    }
    signal_descriptor_ = -1;
    resumed_at_ = Clock::now();
    time_halted_ += resumed_at_ - began;
  }

  // The signal stays pending, and ends the program as it would have without a debugger.
  void stop_serving() {
    travel_.forget_history();
    for (GdbServer& server : servers_) {
      server.drop_client();
      server.stop_listening();
      server.release();
    }
    own_folder_.reset();
    is_ending_ = true;
  }

  // Returns false if a signal asks for an end.
  bool wait(int timeout_ms) {
    std::vector<pollfd> watched{{signal_descriptor_, POLLIN}, {request_descriptor(), POLLIN}};
    for (GdbServer& server : servers_) {
      server.add_descriptors(watched);
      timeout_ms = server.has_unread_input() ? 0 : timeout_ms;
    }
    ::poll(watched.data(), watched.size(), timeout_ms);
    return watched.front().revents == 0;
  }

  void exchange_with_all() {
    if (is_ending_) {
      return;
    }
    if (requests_) {
      requests_->answer_one([this](const std::string& name) {
        const GdbServer& server =
            open(formats::NodeNames(platform_.topology()).node(name, {"gdb"}), {}, "gdb");
        return GdbInvitation{server.address(), server.gdb_command()};
      });
    }
    for (GdbServer& server : servers_) {
      const bool was_connected = server.stub() != nullptr;
      obey(server, server.exchange());
      const bool has_left = was_connected && server.stub() == nullptr;
      if (has_left && server.is_holding()) {
        server.invite();
      }
      // A checkpoint has the connections of its own time.
      if (server.accept() || has_left) {
        travel_.forget_history();
      }
    }
  }

  void obey(GdbServer& server, GdbStub::Request request) {
    using enum GdbStub::Request;
    if (server.stub() != nullptr && server.stub()->take_has_written()) {
      travel_.note_change();
    }
    if (request == kInterrupt) {
      server.hold({Halt::Reason::kRequest});
    } else if (request == kStepBack || request == kContinueBack) {
      server.hold(travel_.go_back(server, request == kStepBack, [&] {
        return !wait(1) || server.exchange() == kInterrupt || server.stub() == nullptr;
      }));
    } else if (request != kNone) {
      server.release();
    }
    if (request == kDetach || request == kKill) {
      server.drop_client();
    }
    if (request == kKill) {
      throw std::runtime_error("killed from GDB");
    }
  }

  platform::Platform& platform_;
  std::optional<std::filesystem::path> fabric_folder_;
  std::optional<live::FabricFolder> own_folder_;
  std::optional<GdbRequests> requests_;
  std::deque<GdbServer> servers_;
  TimeTravel travel_;
  std::optional<Halt> arrival_;  // what to tell GDB of the halt that wants_halt() asked for
  std::size_t uninvited_ = 0;
  int signal_descriptor_ = -1;
  bool is_ending_ = false;
  std::chrono::nanoseconds time_halted_{};
  Clock::time_point resumed_at_;
};

}  // namespace

std::unique_ptr<platform::DebugPort> serve_gdb(platform::Platform& platform, GdbOptions options) {
  return std::make_unique<GdbHub>(platform, std::move(options));
}

}  // namespace verbena::debug
