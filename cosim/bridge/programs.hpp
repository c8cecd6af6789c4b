#pragma once

#include <map>
#include <memory>
#include <set>

#include "verbena/cosim/bridge/program.hpp"
#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/cosim/platform/hosts.hpp"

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
    bool ready = false;
    std::set<ClientId> mirrors;  // programs on other machines, which keep a copy of the folder
  };

  formats::NodeIndex find_host(const std::string& name) const;
  void attach(const ClientId& client, const bridge::Message& request);
  void update_sysfs(formats::NodeIndex node);
  void resolve(const ClientId& client, const bridge::Message& request);

  ProgramIo& io_;
  platform::Hosts& drivers_;
  const formats::Topology& topology_;
  const formats::NodeNames& names_;
  std::map<formats::NodeIndex, Host> hosts_;
  std::map<ClientId, Program> programs_;
  // Drivers' callbacks may run after this object is gone, and check this first.
  std::shared_ptr<bool> alive_ = std::make_shared<bool>(true);
};

}  // namespace verbena::live
