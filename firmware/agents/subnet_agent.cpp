#include "verbena/firmware/agents/subnet_agent.hpp"

#include "verbena/firmware/regs/port.hpp"

namespace verbena::firmware {

using wire::MadStatus;

MadStatus SubnetAgent::handle(const SmpRequest& request) {
  switch (request.attribute()) {
    case wire::node_description::kId:
      return node_description(request);
    case wire::node_info::kId:
      return node_info(request);
    case wire::guid_info::kId:
      return guid_info(request);
    case wire::port_info::kId:
      return port_info(request);
    case wire::pkey_table::kId:
      return pkey_table(request);
    case wire::sl2vl_table::kId:
      return sl2vl_table(request);
    case wire::vl_arbitration::kId:
      return vl_arbitration(request);
    case wire::vendor_port_info::kId:
      return vendor_port_info(request);
    default:
      return MadStatus::kUnsupportedAttribute;
  }
}

Picoseconds SubnetAgent::change_due_link() {
  if (pending_ && pending_->due <= hal_.now()) {
    change_link();
  }
  return pending_ ? pending_->due : kNever;
}

void SubnetAgent::change_link() {
  if (pending_) {
    ports_.enter(pending_->port, pending_->state);
    ports_.enter(pending_->port, pending_->physical_state);
    pending_.reset();
  }
}

MadStatus SubnetAgent::node_description(const SmpRequest& request) {
  if (request.is_set()) {
    return MadStatus::kUnsupportedAttribute;
  }
  hal_.read_bytes(regs::node::Description::kPlace.address(), request.data());
  return MadStatus::kOk;
}

MadStatus SubnetAgent::node_info(const SmpRequest& request) {
  using namespace wire::node_info;
  if (request.is_set()) {
    return MadStatus::kUnsupportedAttribute;
  }
  const wire::Bytes data = request.answer();
  const auto device = hal_.read<regs::node::Device>();
  const PortNumber end_port = ports_.end_port_of(request.arrival_port);
  kBaseVersion.set(data, 1);
  kClassVersion.set(data, 1);
  kNodeType.set(data, ports_.chip().node_type);
  kPortCount.set(data, ports_.chip().ports);
  kSystemGuid.set(data, hal_.read<regs::node::SystemGuid>().value);
  kNodeGuid.set(data, hal_.read<regs::node::NodeGuid>().value);
  kPortGuid.set(data, hal_.read<regs::port::PortGuid>(end_port).value);
  kPartitionCap.set(data, kEndPortPKeys);
  kDeviceId.set(data, device.id);
  kRevision.set(data, device.revision);
  kLocalPort.set(data, request.arrival_port);
  kVendorId.set(data, hal_.read<regs::node::Vendor>().id);
  return MadStatus::kOk;
}

MadStatus SubnetAgent::guid_info(const SmpRequest& request) {
  using namespace wire::guid_info;
  if (request.modifier() != 0) {
    return MadStatus::kInvalidValue;
  }
  const PortNumber port = ports_.end_port_of(request.arrival_port);
  auto& aliases = ports_.end_settings(port).alias_guids;
  kGuids[0].set(request.data(), hal_.read<regs::port::PortGuid>(port).value);
  for (unsigned i = 1; i < kBlockEntries; ++i) {
    if (request.is_set()) {
      aliases[i] = kGuids[i].get(request.data());
    }
    kGuids[i].set(request.data(), aliases[i]);
  }
  if (request.is_set()) {
    ports_.note_change(port);
  }
  return MadStatus::kOk;
}

}  // namespace verbena::firmware
