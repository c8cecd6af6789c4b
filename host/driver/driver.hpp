#pragma once

#include <memory>

#include "verbena/host/driver/device_state.hpp"
#include "verbena/host/driver/directory.hpp"
#include "verbena/host/driver/mad_layer.hpp"
#include "verbena/host/driver/port_counters.hpp"
#include "verbena/host/driver/uverbs/verbs_device.hpp"
#include "verbena/host/driver/workload_queues.hpp"

namespace verbena::driver {

namespace cm {
struct HostIds;
struct Manager;
}  // namespace cm
class OffloadDriver;

// What a host's kernel has for one InfiniBand device.
struct Driver final : DeviceListener {
  Driver(Device& its_device, const Directory& its_directory)
      : device(its_device), directory(its_directory), state(device), mads(device) {}

  void mad_arrived(PortNumber port, const wire::Mad& mad, const wire::MadAddress& from) override;
  void command_arrived(PortNumber port, const wire::Mad& mad) override;
  void event_arrived(const entries::Event& event) override { verbs.event_arrived(event); }
  void chip_was_reset() override;
  void no_chip_found() override { state.no_chip_found(); }
  void wake() override { mads.wake(); }

  Device& device;
  const Directory& directory;
  DeviceState state;
  MadLayer mads;
  PortCounters counters{device, state};
  VerbsDevice verbs{device, state};
  WorkloadQueues workload_queues{verbs};
  std::shared_ptr<cm::HostIds> cm_ids;              // only on a host's first adapter
  std::shared_ptr<cm::Manager> connection_manager;  // see Manager::of()
  std::shared_ptr<OffloadDriver> offload;           // see OffloadDriver::of()
};

}  // namespace verbena::driver
