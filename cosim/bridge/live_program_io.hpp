#pragma once

#include <map>

#include "verbena/cosim/bridge/program_memory.hpp"
#include "verbena/host/bridge/sysfs_folder.hpp"
#include "verbena/host/driver/sysfs.hpp"

namespace verbena::live {

// ProgramIo for real programs: messages go through the server, DMA goes to their memory, and sysfs
// is written to disk.
class LiveProgramIo final
    : public ProgramIo {  // NOLINT(cppcoreguidelines-virtual-class-destructor)
 public:
  LiveProgramIo(Server& server, std::filesystem::path fabric_folder, ClockHolds& holds)
      : server_(server), folder_(std::move(fabric_folder)), holds_(holds) {}

  void send(const ClientId& client, const bridge::Message& message) override {
    server_.send(client, message);
  }
  std::shared_ptr<ClientMemory> memory_of(const ClientId& client) override {
    return std::make_shared<ProgramMemory>(server_, client, holds_);
  }
  // Creates the folder if it is missing.
  std::filesystem::path folder_of(formats::NodeIndex host) const override {
    std::filesystem::path folder = host_folder(folder_, host);
    create_directories(folder);
    return folder;
  }
  void update_sysfs(formats::NodeIndex host, const driver::DeviceState& device) override {
    if (!sysfs_.contains(host)) {
      sysfs_.emplace(host, folder_of(host));
    }
    sysfs_.at(host).update(driver::sysfs_files(device));
  }

 private:
  Server& server_;
  std::filesystem::path folder_;
  ClockHolds& holds_;
  std::map<formats::NodeIndex, bridge::SysfsFolder> sysfs_;
};

}  // namespace verbena::live
