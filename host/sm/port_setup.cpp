#include "verbena/host/sm/port_setup.hpp"

#include <algorithm>

#include "verbena/host/sm/partition_setup.hpp"
#include "verbena/host/sm/qos_setup.hpp"

namespace verbena::sm {
namespace {

namespace port_info = wire::port_info;

// The port with which link settings are agreed. An enhanced port 0 has a link state but no cable,
// and agrees with itself.
const Port* link_partner(const Subnet& subnet, PortRef ref) {
  const Port& port = subnet[ref];
  if (ref.port == kManagementPort) {
    return subnet[ref.node].has_enhanced_port0() ? &port : nullptr;
  }
  return port.peer ? &subnet[*port.peer] : nullptr;
}

void agree_on_link(AttributeData& info, const AttributeData& partner, VlCount max_vls) {
  port_info::kNeighborMtu.set(
      info, std::min(port_info::kMtuCap.get(info), port_info::kMtuCap.get(partner)));
  port_info::kOperationalVls.set(
      info, std::min({port_info::kVlCap.get(info), port_info::kVlCap.get(partner), max_vls}));
}

// A Set writes the whole attribute. These fields act when written, and 0 leaves them alone.
wire::Mad port_info_update(PortNumber port, AttributeData info, PortState state, bool reregister) {
  port_info::kState.set(info, state);
  port_info::kPhysicalState.set(info, PhysicalState::kNoChange);
  port_info::kLinkDownDefaultState.set(info, PhysicalState::kNoChange);
  port_info::kLinkWidthEnabled.set(info, 0);
  port_info::kLinkSpeedEnabled.set(info, 0);
  port_info::kLinkSpeedExtEnabled.set(info, 0);
  port_info::kLinkSpeedExt2Enabled.set(info, 0);
  port_info::kClientReregister.set(info, reregister);
  wire::Mad request = set_request(port_info::kId, info);
  port_info::modifier::kPort.set(request, port);
  return request;
}

// A port refuses a state that it is in already, as it is when a retry follows a lost response, or
// when a packet has made it Active. So a refusal counts only if the port has not got there.
void check_refusal(Agents& agents, Subnet& subnet, PortRef ref, PortState wanted,
                   const wire::Mad& refusal) {
  agents.ask(ref, port_info_request(ref.port),
             [&agents, &subnet, ref, wanted, refusal](const AttributeData& info) {
               subnet[ref].info = info;
               if (subnet[ref].state() < wanted) {
                 agents.complain(ref, &refusal);
               }
             });
}

void update(Agents& agents, Subnet& subnet, PortRef ref, const AttributeData& info, PortState state,
            bool reregister = false) {
  agents.exchange(ref, port_info_update(ref.port, info, state, reregister),
                  [&agents, &subnet, ref, state](const wire::Mad* response) {
                    if (succeeded(response)) {
                      subnet[ref].info = data_of(*response);
                    } else if (response != nullptr && state != PortState::kNoChange) {
                      check_refusal(agents, subnet, ref, state, *response);
                    } else {
                      agents.complain(ref, response);
                    }
                  });
}

}  // namespace

void arm_port(Agents& agents, Subnet& subnet, PortRef port, const Options& options,
              const SubnetPolicy& policy, bool reregister) {
  const Port& known = subnet[port];
  AttributeData info = known.info;
  if (known.is_end_port()) {
    port_info::kGidPrefix.set(info, kDefaultSubnetPrefix);
    port_info::kLid.set(info, known.lid);
    port_info::kLmc.set(info, known.lmc);
    port_info::kSmLid.set(info, subnet[subnet.manager].lid);
  }
  PortState state = PortState::kNoChange;
  if (const Port* partner = link_partner(subnet, port)) {
    // Changing the VLs of a link that carries traffic would strand packets and credits.
    if (known.state() != PortState::kActive || partner->state() != PortState::kActive) {
      agree_on_link(info, partner->info, options.max_operational_vls);
    }
    if (options.qos && has_arbiter(known)) {
      port_info::kVlHighLimit.set(info, policy.arbitration(port).high_limit);
    }
    if (options.partitions && !known.is_end_port()) {
      set_enforcement(info, subnet, port, policy.memberships());
    }
    if (known.state() == PortState::kInit) {
      state = PortState::kArmed;
    }
  }
  if (state != PortState::kNoChange || info != known.info || reregister) {
    update(agents, subnet, port, info, state, reregister);
  }
}

void set_high_limit(Agents& agents, Subnet& subnet, PortRef port, std::uint8_t limit) {
  AttributeData info = subnet[port].info;
  port_info::kVlHighLimit.set(info, limit);
  if (info != subnet[port].info) {
    update(agents, subnet, port, info, PortState::kNoChange);
  }
}

void activate_port(Agents& agents, Subnet& subnet, PortRef port) {
  const Port* partner = link_partner(subnet, port);
  if (subnet[port].state() == PortState::kArmed && partner != nullptr &&
      partner->state() >= PortState::kArmed) {
    update(agents, subnet, port, subnet[port].info, PortState::kActive);
  }
}

}  // namespace verbena::sm
