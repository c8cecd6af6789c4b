#pragma once

#include <string>
#include <vector>

#include "verbena/cosim/formats/node_names.hpp"
#include "verbena/host/bridge/host_description.hpp"
#include "verbena/host/bridge/sysfs_folder.hpp"

namespace verbena::live {

// What a program runs on: a server with all its adapters, one adapter of a server, or a switch.
class Machine {
 public:
  // `name` is a server's, a node's, a host name or an adapter's IPv4 address. Without one, it is
  // the first host that has a cable. Throws InputError.
  static Machine find(const formats::Topology& topology, const formats::NodeNames& names,
                      const std::string& name);
  // The whole server that has this node.
  static Machine around(const formats::Topology& topology, formats::NodeIndex node);
  // With this node's device alone.
  Machine(const formats::Topology& topology, formats::NodeIndex node)
      : topology_(&topology), nodes_{node} {}

  // Those whose devices it has.
  const std::vector<formats::NodeIndex>& nodes() const { return nodes_; }
  // The name by which find() gives it again.
  std::string name() const;
  // Its server's name, if that can be a host name. Else "guid-" and its first adapter's GUID.
  std::string hostname() const;
  std::string device_name(formats::NodeIndex node) const;
  // Below a fabric's folder.
  std::string folder() const;

  bridge::HostDescription description() const;
  // What /proc, /etc and /sys/class/net show of its identity and its interfaces.
  bridge::SysfsFiles identity_files() const;

 private:
  // The first adapter of its server, whether or not it has that one's device.
  formats::NodeIndex first_of_server() const;

  const formats::Topology* topology_;
  std::vector<formats::NodeIndex> nodes_;
};

}  // namespace verbena::live
