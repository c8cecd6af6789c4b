#pragma once

#include <poll.h>

#include <optional>
#include <string>
#include <vector>

#include "verbena/cosim/debug/gdb_socket.hpp"
#include "verbena/cosim/debug/gdb_stub.hpp"
#include "verbena/cosim/platform/platform.hpp"

namespace verbena::debug {

// Serves one node's RISC-V core to one GDB at a time. Nothing here blocks: while the server holds
// its core, its owner must keep the fabric still.
class GdbServer : private cpu::Debugger {
 public:
  class Owner {
   public:
    virtual bool wants_halt(GdbServer& server) = 0;
    virtual void core_halted(GdbServer& server, const cpu::Halt& halt) = 0;

   protected:
    ~Owner() = default;
  };

  // What a copy of this process needs to carry the connection on. It has no pointers.
  struct Saved {
    GdbStub::Saved stub;
    bool is_holding = false;
    bool stops_at_end = false;
  };

  // Throws InputError if it cannot listen there.
  GdbServer(Owner& owner, platform::Platform& platform, formats::NodeIndex node,
            const std::string& port_or_path);
  virtual ~GdbServer();

  formats::NodeIndex node() const { return node_; }
  cpu::DebugTarget& core() { return core_; }
  const std::string& address() const { return socket_.address(); }
  // The shell command that connects GDB.
  std::string gdb_command() const;
  // Prints that command.
  void invite() const;

  // Makes the core halt at its next instruction, and wait there for GDB.
  void wait_for_gdb();
  // Tells GDB that the core has halted.
  void hold(const cpu::Halt& halt);
  void release();
  bool is_holding() const { return hold_.has_value(); }
  // Whether GDB, or the wait for it, is to hear of this halt of the core.
  bool is_wanted(const cpu::Halt& halt);
  bool stops_at_end() const { return stub_ && stops_at_end_; }

  // Null unless GDB is connected.
  GdbStub* stub() { return stub_ ? &*stub_ : nullptr; }
  // Returns true if a GDB has connected. That holds the core.
  bool accept();
  // Answers what has come, up to the first request. A client that does not read is not heard.
  GdbStub::Request exchange();
  bool has_unread_input() { return stub_ && stub_->output().empty() && !input_.empty(); }
  void add_descriptors(std::vector<pollfd>& watched);
  // Its breakpoints and watchpoints go with it.
  void drop_client();
  void stop_listening() { socket_.stop_listening(); }

  void save(Saved& saved) const;
  void restore(const Saved& saved);

 private:
  bool wants_halt() override { return owner_.wants_halt(*this); }
  void halted(const cpu::Halt& halt) override { owner_.core_halted(*this, halt); }

  Owner& owner_;
  platform::Platform& platform_;
  formats::NodeIndex node_;
  cpu::DebugTarget& core_;
  GdbSocket socket_;
  std::optional<GdbStub> stub_;
  std::string input_;
  std::optional<cpu::Halt> hold_;
  std::optional<cpu::Position> released_at_;
  bool stops_at_end_ = false;
};

}  // namespace verbena::debug
