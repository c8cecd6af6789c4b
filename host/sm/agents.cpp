#include "verbena/host/sm/agents.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "verbena/firmware/wire/adaptive.hpp"

namespace verbena::sm {
namespace {

const char* attribute_name(wire::AttributeId attribute) {
  switch (raw(attribute)) {
    case raw(wire::node_description::kId):
      return "NodeDescription";
    case raw(wire::switch_info::kId):
      return "SwitchInfo";
    case raw(wire::port_info::kId):
      return "PortInfo";
    case raw(wire::pkey_table::kId):
      return "P_KeyTable";
    case raw(wire::sl2vl_table::kId):
      return "SLtoVLMappingTable";
    case raw(wire::vl_arbitration::kId):
      return "VLArbitrationTable";
    case raw(wire::linear_table::kId):
      return "LinearForwardingTable";
    case raw(wire::multicast_table::kId):
      return "MulticastForwardingTable";
    case raw(wire::adaptive_info::kId):
      return "the settings of adaptive routing";
    default:
      return "an attribute";
  }
}

}  // namespace

wire::Mad get_request(wire::AttributeId attribute) {
  wire::Mad request{};
  wire::mad::kMethod.set(request, wire::Method::kGet);
  wire::mad::kAttribute.set(request, attribute);
  return request;
}

wire::Mad set_request(wire::AttributeId attribute, const AttributeData& data) {
  wire::Mad request = get_request(attribute);
  wire::mad::kMethod.set(request, wire::Method::kSet);
  std::ranges::copy(data, wire::smp::data(request).begin());
  return request;
}

wire::Mad port_info_request(PortNumber port) {
  wire::Mad request = get_request(wire::port_info::kId);
  wire::port_info::modifier::kPort.set(request, port);
  return request;
}

AttributeData data_of(const wire::Mad& response) {
  AttributeData data;
  std::ranges::copy(wire::smp::data(response), data.begin());
  return data;
}

bool succeeded(const wire::Mad* response) {
  return response != nullptr && wire::mad::kStatus.get(*response) == wire::MadStatus::kOk;
}

void Agents::ask(PortRef port, const wire::Mad& request, OnSuccess on_success) {
  exchange(port, request, [this, port, then = std::move(on_success)](const wire::Mad* response) {
    if (!succeeded(response)) {
      complain(port, response);
    } else if (then) {
      then(data_of(*response));
    }
  });
}

void Agents::exchange(PortRef port, const wire::Mad& request, SmpQueue::Handler handler) {
  queue_.submit(subnet_.route_to(port), request, std::move(handler),
                shortcuts_.empty() ? kNoLid : shortcuts_[raw(port.node)]);
}

void Agents::reach_by_lid(const std::vector<NodeIndex>& switches) {
  queue_.trust_shortcuts();
  shortcuts_.assign(subnet_.nodes.size(), kNoLid);
  for (const NodeIndex node : switches) {
    shortcuts_[raw(node)] = subnet_[node].ports.front().lid;
  }
}

void Agents::complain(PortRef port, const wire::Mad* response) {
  troubled_.insert(port.node);
  if (response != nullptr) {
    warnings_.add(
        fmt::format("{} refused {} (modifier {:#x}) with status {:#x}", subnet_.name(port),
                    attribute_name(wire::mad::kAttribute.get(*response)),
                    wire::mad::kModifier.get(*response), raw(wire::mad::kStatus.get(*response))));
  } else if (silent_.insert(port.node).second) {
    warnings_.add(fmt::format("{} stopped answering", subnet_.name(port.node)));
  }
}

}  // namespace verbena::sm
