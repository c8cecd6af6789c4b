#pragma once

#include <map>

#include "verbena/cosim/bridge/program_memory.hpp"
#include "verbena/host/bridge/sysfs_folder.hpp"

namespace verbena::live {

// ProgramIo for real programs: messages go through the server, DMA goes to their memory, and sysfs
// is written to disk.
// NOLINTNEXTLINE(cppcoreguidelines-virtual-class-destructor): it is final
class LiveProgramIo final : public ProgramIo {
 public:
  // What a program has written to a device's node_desc.
  struct NewDescription {
    formats::NodeIndex node;
    std::string text;
  };

  LiveProgramIo(Server& server, std::filesystem::path fabric_folder, ClockHolds& holds)
      : server_(server), folder_(std::move(fabric_folder)), holds_(holds) {}
  ~LiveProgramIo();
  LiveProgramIo(const LiveProgramIo&) = delete;
  LiveProgramIo& operator=(const LiveProgramIo&) = delete;

  void send(const ClientId& client, const bridge::Message& message) override {
    server_.send(client, message);
  }
  std::shared_ptr<ClientMemory> memory_of(const ClientId& client) override {
    return std::make_shared<ProgramMemory>(server_, client, holds_);
  }
  // Creates the folder if it is missing.
  std::filesystem::path folder_of(const Machine& machine) const override;
  void update_sysfs(const Machine& machine, const bridge::SysfsFiles& files) override;

  std::vector<NewDescription> take_new_descriptions();

 private:
  struct WatchedDevice {
    formats::NodeIndex node;
    bridge::SysfsFolder* sysfs;
    std::string file;  // its node_desc
  };

  void watch_descriptions(const Machine& machine, bridge::SysfsFolder& sysfs);

  Server& server_;
  std::filesystem::path folder_;
  ClockHolds& holds_;
  std::map<std::string, bridge::SysfsFolder> sysfs_;  // by Machine::folder()
  int inotify_ = -1;
  std::map<int, WatchedDevice> watched_;  // by watch descriptor
};

}  // namespace verbena::live
