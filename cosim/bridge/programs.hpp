#pragma once

#include <map>
#include <memory>
#include <set>

#include "verbena/cosim/bridge/program.hpp"
#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/platform/hosts.hpp"
#include "verbena/host/driver/sysfs.hpp"

namespace verbena::live {

// The programs on the simulated hosts: it passes their system calls to the drivers, and keeps
// those hosts' sysfs folders.
class Programs {
 public:
  Programs(ProgramIo& io, platform::Hosts& hosts, const formats::Topology& topology,
           const formats::NodeNames& names);
  ~Programs();

  // Throws BridgeError if the program breaks the protocol.
  void handle(const ClientId& client, bridge::Message& message);
  void remove(const ClientId& client);

  std::optional<formats::NodeIndex> host_of(const ClientId& client) const;
  std::size_t count() const { return programs_.size(); }
  std::size_t open_file_count() const;

 private:
  struct Host {
    Machine machine;
    std::vector<driver::NamedDevice> devices;
    bool ready = false;
    std::set<ClientId> mirrors;  // programs on other machines, which keep a copy of the folder
  };

  // Calls `ask(driver, done)` for each of the host's devices, and `then` once all are done.
  template <class Ask>
  void ask_devices(const Host& host, Ask ask, std::function<void()> then);
  Host& host_for(const Machine& machine);
  void attach(const ClientId& client, const bridge::Message& request);
  void look_up(const ClientId& client, const bridge::Message& request);
  void read_counters(const ClientId& client, bridge::CallId call, Host& host);
  void device_changed(formats::NodeIndex node);
  static bridge::SysfsFiles files_of(const Host& host);
  void update_sysfs(const Host& host, const bridge::SysfsFiles& files);

  ProgramIo& io_;
  platform::Hosts& drivers_;
  const formats::Topology& topology_;
  const formats::NodeNames& names_;
  std::map<std::string, Host> hosts_;  // by Machine::folder()
  std::map<ClientId, Program> programs_;
  std::set<ClientId> ready_;  // whose Attach has been answered
  // Drivers' callbacks may run after this object is gone, and check this first.
  std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
};

}  // namespace verbena::live
