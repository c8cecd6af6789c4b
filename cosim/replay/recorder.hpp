#pragma once

#include <chrono>
#include <map>

#include "verbena/cosim/bridge/program_io.hpp"
#include "verbena/cosim/replay/recording_file.hpp"
#include "verbena/rtl_models/sim/calendar.hpp"

namespace verbena::recording {

// Wraps another ProgramIo, and writes everything that passes through it to a recording.
class Recorder final
    : public live::ProgramIo {  // NOLINT(cppcoreguidelines-virtual-class-destructor)
 public:
  Recorder(File& file, ProgramIo& io, const sim::Calendar& calendar,
           const std::filesystem::path& fabric_folder);

  // Call each just before the fabric acts on the input. A new kind of input needs a call of input()
  // and a case in Replay::apply().
  void input(EntryKind kind, std::string body = {}, Client client = {});
  void message_arrived(const live::ClientId& client, const bridge::Message& message);
  void client_left(const live::ClientId& client);
  void frame_sent(wire::ConstBytes frame);
  // Writes buffered entries to the file, so that they survive a crash. Throws InputError.
  void flush();

  void send(const live::ClientId& client, const bridge::Message& message) override;
  std::shared_ptr<live::ClientMemory> memory_of(const live::ClientId& client) override;
  std::filesystem::path folder_of(const live::Machine& machine) const override {
    return io_.folder_of(machine);
  }
  void update_sysfs(const live::Machine& machine, const bridge::SysfsFiles& files) override {
    io_.update_sysfs(machine, files);
  }
  void attached(const live::ClientId& client, const driver::Driver& device) override;

 private:
  class Memory;

  void add(Entry entry);

  File& file_;
  ProgramIo& io_;
  const sim::Calendar& calendar_;
  std::map<live::ClientId, Client> clients_;
  std::uint32_t clients_seen_ = 0;
  Picoseconds last_entry_;
  std::chrono::steady_clock::time_point next_mark_;
  bool ended_ = false;
};

}  // namespace verbena::recording
