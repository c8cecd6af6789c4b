#include "verbena/cosim/debug/gdb_server.hpp"

#include <fmt/core.h>

#include <exception>

#include "verbena/cosim/debug/monitor.hpp"
#include "verbena/cosim/report/quoting.hpp"

namespace verbena::debug {

using Request = GdbStub::Request;
using cpu::Halt;
using report::shell_word;

GdbServer::GdbServer(Owner& owner, platform::Platform& platform, formats::NodeIndex node,
                     const std::string& port_or_path)
    : owner_(owner),
      platform_(platform),
      node_(node),
      core_(*platform.riscv_core(node)),
      socket_(port_or_path) {}

GdbServer::~GdbServer() {
  if (stub_) {
    const bool has_failed = platform_.failure() && platform_.failure()->fails_run;
    stub_->exited(has_failed || std::uncaught_exceptions() > 0 ? 1 : 0);
    socket_.send(stub_->output());
  }
  core_.set_debugger(nullptr);
}

// The images name our sources as they lie under /usr/share.
std::string GdbServer::gdb_command() const {
  const std::string sources = platform::firmware_source_root();
  return fmt::format("gdb-multiarch {}{} -ex {}",
                     shell_word(std::filesystem::absolute(platform_.image_file(node_)).string()),
                     sources == "/usr/share" ? "" : " -d " + shell_word(sources),
                     shell_word("target remote " + socket_.address()));
}

void GdbServer::invite() const {
  fmt::print(stderr, "{} is halted, and waits for:\n  {}\n", platform_.topology()[node_].name,
             gdb_command());
}

void GdbServer::wait_for_gdb() {
  core_.set_debugger(this);
  core_.halt_at_next_instruction();
}

void GdbServer::hold(const Halt& halt) {
  hold_ = halt;
  if (stub_) {
    stub_->halted(halt);
  }
}

void GdbServer::release() {
  hold_.reset();
  released_at_ = core_.position();
}

// The core is asked to halt only at reset and for a step. Ctrl-C may have called that off.
bool GdbServer::is_wanted(const Halt& halt) {
  if ((halt.reason != Halt::Reason::kRequest && halt.reason != Halt::Reason::kStep) || !stub_) {
    return true;
  }
  // A core that was held between its turns has yet to run the instruction that GDB steps over.
  if (stub_->stepping() && released_at_ == core_.position()) {
    core_.halt_at_next_instruction();
    return false;
  }
  return stub_->stepping();
}

bool GdbServer::accept() {
  if (!socket_.accept()) {
    return false;
  }
  stops_at_end_ = false;
  stub_.emplace(core_, [this](std::string_view command) {
    return run_monitor_command(platform_, node_, command, stops_at_end_);
  });
  core_.set_debugger(this);
  hold(hold_.value_or(Halt{Halt::Reason::kStep}));
  return true;
}

GdbStub::Request GdbServer::exchange() {
  if (!stub_) {
    return Request::kNone;
  }
  std::string& output = stub_->output();
  bool connected = socket_.send(output) && (!input_.empty() || socket_.receive(input_));
  Request request = Request::kNone;
  std::size_t taken = 0;
  while (connected && output.empty() && request == Request::kNone && taken < input_.size()) {
    request = stub_->take(input_[taken++]);
    connected = socket_.send(output);
  }
  input_.erase(0, taken);
  if (!connected) {
    drop_client();
    // A client may send these two and leave at once.
    return request == Request::kKill || request == Request::kDetach ? request : Request::kNone;
  }
  return request;
}

void GdbServer::add_descriptors(std::vector<pollfd>& watched) {
  const auto wanted = static_cast<short>(stub_ && !stub_->output().empty() ? POLLOUT : POLLIN);
  watched.push_back({socket_.listener(), POLLIN});
  watched.push_back({socket_.connection(), wanted});
}

void GdbServer::drop_client() {
  core_.set_debugger(nullptr);
  socket_.hang_up();
  stub_.reset();
  input_.clear();
}

void GdbServer::save(Saved& saved) const {
  if (stub_) {
    stub_->save(saved.stub);
  }
  saved.is_holding = is_holding();
  saved.stops_at_end = stops_at_end_;
}

void GdbServer::restore(const Saved& saved) {
  if (stub_) {
    stub_->restore(saved.stub);
  }
  hold_ = saved.is_holding ? std::optional(Halt{Halt::Reason::kStep}) : std::nullopt;
  stops_at_end_ = saved.stops_at_end;
  input_.clear();
}

}  // namespace verbena::debug
