#pragma once

#include "verbena/host/driver/cm/agent.hpp"
#include "verbena/host/driver/cm/groups.hpp"
#include "verbena/host/driver/cm/port_table.hpp"

namespace verbena::driver::cm {

// What all of a host's rdma_cm ids share, whichever of its devices they use.
struct HostIds {
  PortTable bindings;
  std::uint32_t handles_made = 0;  // host-wide, as an id keeps its handle when it changes files
  std::map<std::uint32_t, Endpoint*> endpoints;  // by handle
};

// The connection manager of one device.
struct Manager {
  explicit Manager(Driver& its_driver);

  // It is made on first use. Null while a umad program has taken the CM's class.
  static Manager* of(Driver& driver);

  Driver& driver;
  const Directory& directory;
  LocalPort port;
  Agent agent;
  Groups groups{port};
  std::shared_ptr<HostIds> ids;

 private:
  void receive(const wire::Mad& message, const wire::MadAddress& from, Picoseconds waited = {});
  Endpoint* listener_for(const wire::Mad& request) const;
  Agent::Admission admit(CommId id, const wire::Mad& request);
};

}  // namespace verbena::driver::cm
