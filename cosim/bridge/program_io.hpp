#pragma once

#include <filesystem>
#include <memory>

#include "verbena/cosim/bridge/client_id.hpp"
#include "verbena/cosim/bridge/machine.hpp"
#include "verbena/firmware/wire/host_memory.hpp"
#include "verbena/firmware/wire/units.hpp"
#include "verbena/host/bridge/message.hpp"

namespace verbena::driver {
struct Driver;
}

namespace verbena::live {

// One program's memory, as the NIC's DMA sees it. Only the results of read() and write() may affect
// the fabric, because a recording holds nothing else of it.
class ClientMemory : public HostMemory {
 public:
  virtual ~ClientMemory() = default;

  virtual void accept(const bridge::MemoryOffer& /*offer*/) {}
  virtual void file_closed(bridge::FileId /*file*/) {}
  virtual void close() {}
  // These tell the clock of `--clock sim` what the program is doing; see ClockHolds.
  virtual void set_post_time(Picoseconds /*time*/) {}
  virtual void program_is_busy_until(Picoseconds /*time*/) {}
  virtual void program_always_polls() {}
  virtual void program_posted() {}
  virtual void program_is_idle(std::uint32_t /*notices_seen*/) {}
  virtual void program_is_woken() {}
  // It waits for a command that takes simulated time, or that command has ended.
  virtual void program_is_blocked(bool /*blocked*/) {}
  // It has stopped polling, and wants a Wake once there is something to find.
  virtual void program_sleeps() {}
};

// The simulator's only way to reach programs: messages, DMA and sysfs. LiveProgramIo connects it to
// real programs, Recorder logs what passes, and a replay answers from that log.
class ProgramIo {
 public:
  virtual void send(const ClientId& client, const bridge::Message& message) = 0;
  virtual std::shared_ptr<ClientMemory> memory_of(const ClientId& client) = 0;
  // Where a machine's programs find its /sys and /dev.
  virtual std::filesystem::path folder_of(const Machine& machine) const = 0;
  virtual void update_sysfs(const Machine& machine, const bridge::SysfsFiles& files) = 0;
  // The client can read this device's sysfs from now on.
  virtual void attached(const ClientId& /*client*/, const driver::Driver& /*device*/) {}

  void reply(const ClientId& client, bridge::CallId call, std::uint32_t value = 0,
             std::string body = {}) {
    send(client, {{.kind = bridge::Kind::kReply, .call = call, .value = value}, std::move(body)});
  }

 protected:
  ~ProgramIo() = default;
};

}  // namespace verbena::live
