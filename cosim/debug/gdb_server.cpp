#include "verbena/cosim/debug/gdb_server.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <exception>

#include "verbena/cosim/bridge/fabric_folder.hpp"
#include "verbena/cosim/debug/gdb_socket.hpp"
#include "verbena/cosim/debug/gdb_stub.hpp"
#include "verbena/cosim/debug/monitor.hpp"
#include "verbena/cosim/report/quoting.hpp"
#include "verbena/host/process/signals.hpp"
#include "verbena/rtl_models/cpu/riscv/riscv_cpu.hpp"

namespace verbena::debug {
namespace {

using Clock = std::chrono::steady_clock;
using Request = GdbStub::Request;
using cpu::Halt;
using report::shell_word;

class GdbServer final : public platform::DebugPort, private cpu::Debugger {
 public:
  GdbServer(platform::Platform& platform, formats::NodeIndex node, cpu::DebugTarget& core,
            const std::optional<std::string>& port_or_path)
      : platform_(platform), node_(node), core_(core) {
    // The folder of a simulator that was killed is cleared away by the next.
    socket_.emplace(
        port_or_path ? *port_or_path
                     : (folder_.emplace(fmt::format("gdb-{}", getpid())).path() / "gdb").string());
    core_.set_debugger(this);
    core_.halt_at_next_instruction();
  }

  ~GdbServer() override {
    if (stub_) {
      stub_->exited(platform_.failure() || std::uncaught_exceptions() > 0 ? 1 : 0);
      socket_->send(stub_->output());
    }
    core_.set_debugger(nullptr);
  }

  void poll() override {
    if (!socket_) {
      return;
    }
    const Request request = exchange();
    if (request == Request::kInterrupt) {
      serve({Halt::Reason::kRequest});
    } else if (accept()) {
      serve({Halt::Reason::kStep});
    }
  }

  std::chrono::nanoseconds time_halted() const override { return time_halted_; }
  Clock::time_point resumed_at() const override { return resumed_at_; }

 private:
  // The core is asked to halt only at reset and for a step. Ctrl-C may have called that off.
  void halted(const Halt& halt) override {
    if (halt.reason != Halt::Reason::kRequest && halt.reason != Halt::Reason::kStep) {
      serve(halt);
    } else if (!stub_ || stub_->stepping()) {
      serve({Halt::Reason::kStep});
    }
  }

  // Until GDB lets the core go on.
  void serve(const Halt& halt) {
    const Clock::time_point began = Clock::now();
    const process::EndingSignals signals;
    if (stub_) {
      stub_->halted(halt);
    } else {
      invite();
    }
    Request request = Request::kNone;
    while (request == Request::kNone) {
      const bool was_connected = stub_.has_value();
      request = exchange();
      if (request != Request::kNone) {
        break;
      }
      if (was_connected && !stub_) {
        invite();
      }
      if (accept()) {
        stub_->halted(halt);
      }
      if (!wait(signals.descriptor())) {
        // The signal stays pending, and ends the program as it would have without a debugger.
        drop_client();
        socket_.reset();
        folder_.reset();
        request = Request::kDetach;
      }
    }
    resumed_at_ = Clock::now();
    time_halted_ += resumed_at_ - began;
    if (request != Request::kResume) {
      drop_client();
    }
    if (request == Request::kKill) {
      throw std::runtime_error("killed from GDB");
    }
  }

  void invite() const {
    fmt::print(stderr, "{} is halted, and waits for:\n  gdb-multiarch {} -ex {}\n",
               platform_.topology()[node_].name,
               shell_word(std::filesystem::absolute(platform_.image_file(node_)).string()),
               shell_word("target remote " + socket_->address()));
  }

  bool accept() {
    if (!socket_->accept()) {
      return false;
    }
    stub_.emplace(core_, [this](std::string_view command) {
      return run_monitor_command(platform_, node_, command);
    });
    core_.set_debugger(this);
    return true;
  }

  // Answers what has come, up to the first request. A client that does not read is not heard.
  Request exchange() {
    if (!stub_) {
      return Request::kNone;
    }
    std::string& output = stub_->output();
    bool connected = socket_->send(output) && (!input_.empty() || socket_->receive(input_));
    Request request = Request::kNone;
    std::size_t taken = 0;
    while (connected && output.empty() && request == Request::kNone && taken < input_.size()) {
      request = stub_->take(input_[taken++]);
      connected = socket_->send(output);
    }
    input_.erase(0, taken);
    if (!connected) {
      drop_client();
      // A client may send these two and leave at once.
      return request == Request::kKill || request == Request::kDetach ? request : Request::kNone;
    }
    return request;
  }

  // Returns false if a signal asks for an end.
  bool wait(int signals) {
    const auto wanted = static_cast<short>(stub_ && !stub_->output().empty() ? POLLOUT : POLLIN);
    std::array<pollfd, 3> watched{
        {{signals, POLLIN}, {socket_->listener(), POLLIN}, {socket_->connection(), wanted}}};
    ::poll(watched.data(), watched.size(), -1);
    return watched.front().revents == 0;
  }

  // Its breakpoints and watchpoints go with it.
  void drop_client() {
    core_.set_debugger(nullptr);
    if (stub_) {
      socket_->hang_up();
    }
    stub_.reset();
    input_.clear();
  }

  platform::Platform& platform_;
  formats::NodeIndex node_;
  cpu::DebugTarget& core_;
  std::optional<live::FabricFolder> folder_;
  std::optional<GdbSocket> socket_;  // until a signal asks for an end
  std::optional<GdbStub> stub_;      // while GDB is connected
  std::string input_;
  std::chrono::nanoseconds time_halted_{};
  Clock::time_point resumed_at_;
};

}  // namespace

std::unique_ptr<platform::DebugPort> serve_gdb(platform::Platform& platform,
                                               formats::NodeIndex node,
                                               const std::optional<std::string>& port_or_path) {
  cpu::RiscvCpu* const core = platform.riscv_core(node);
  if (core == nullptr) {
    const std::string& name = platform.topology()[node].name;
    throw InputError({"--gdb " + name},
                     fmt::format("that node runs its firmware natively; give it a RISC-V core with "
                                 "--set firmware.cpu=riscv --set firmware.nodes={}",
                                 shell_word(name)));
  }
  return std::make_unique<GdbServer>(platform, node, *core, port_or_path);
}

}  // namespace verbena::debug
