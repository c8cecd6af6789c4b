#pragma once

#include <functional>
#include <set>
#include <vector>

#include "verbena/firmware/wire/mad.hpp"
#include "verbena/host/sm/smp_queue.hpp"
#include "verbena/host/sm/subnet.hpp"
#include "verbena/host/sm/warning_log.hpp"

namespace verbena::sm {

wire::Mad get_request(wire::AttributeId attribute);
wire::Mad set_request(wire::AttributeId attribute, const AttributeData& data = {});
wire::Mad port_info_request(PortNumber port);
AttributeData data_of(const wire::Mad& response);
bool succeeded(const wire::Mad* response);

// The management agents of a subnet's nodes, addressed by port. What goes wrong becomes a warning.
class Agents {
 public:
  using OnSuccess = std::function<void(const AttributeData& data)>;

  Agents(SmpQueue& queue, const Subnet& subnet, WarningLog& warnings)
      : queue_(queue), subnet_(subnet), warnings_(warnings) {}

  void ask(PortRef port, const wire::Mad& request, OnSuccess on_success = {});
  // Leaves it to `handler` to judge the response, and to complain.
  void exchange(PortRef port, const wire::Mad& request, SmpQueue::Handler handler);
  void complain(PortRef port, const wire::Mad* response);
  // From now on, requests for these switches go by LID. If one is lost, all take directed routes.
  void reach_by_lid(const std::vector<NodeIndex>& switches);
  // The nodes that have been complained of.
  const std::set<NodeIndex>& troubled() const { return troubled_; }

 private:
  SmpQueue& queue_;
  const Subnet& subnet_;
  WarningLog& warnings_;
  std::vector<Lid> shortcuts_;  // by node
  std::set<NodeIndex> silent_;
  std::set<NodeIndex> troubled_;
};

}  // namespace verbena::sm
