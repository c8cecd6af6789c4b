#include "verbena/host/sm/watch.hpp"

#include "verbena/host/sm/agents.hpp"

namespace verbena::sm {
namespace {

namespace port_info = wire::port_info;
namespace switch_info = wire::switch_info;

template <class IsAsExpected>
void check(SmpQueue& queue, const DirectedRoute& route, const wire::Mad& request,
           const WatchHandlers& handlers, IsAsExpected is_as_expected) {
  queue.submit(route, request,
               [on_change = handlers.on_change, is_as_expected](const wire::Mad* response) {
                 if (!succeeded(response) || !is_as_expected(data_of(*response))) {
                   on_change();
                 }
               });
}

}  // namespace

void light_sweep(SmpQueue& queue, const Subnet& subnet, const WatchHandlers& handlers) {
  const auto visit = [&queue, &subnet, handlers](std::size_t index) {
    const Node& node = subnet.nodes[index];
    if (node.ports.front().is_end_port()) {
      check(queue, node.route, get_request(switch_info::kId), handlers,
            [&node](const AttributeData& info) {
              return !switch_info::kPortStateChange.get(info) &&
                     switch_info::kLinearFdbTop.get(info) ==
                         switch_info::kLinearFdbTop.get(node.switch_info);
            });
    }
    if (index == raw(subnet.manager.node)) {
      check(queue, {}, port_info_request(subnet.manager.port), handlers,
            [&own = subnet[subnet.manager]](const AttributeData& info) {
              return port_info::kState.get(info) == own.state() &&
                     port_info::kLid.get(info) == own.lid && port_info::kSmLid.get(info) == own.lid;
            });
    }
  };
  queue.forget_silent_routes();
  queue.run({subnet.nodes.size(), visit, handlers.done});
}

void poll_master(SmpQueue& queue, const DirectedRoute& route, const SmInfo& self,
                 const WatchHandlers& handlers) {
  const auto ask = [&queue, route, self, handlers](std::size_t) {
    check(queue, route, get_request(wire::sm_info::kId), handlers,
          [self](const AttributeData& info) { return self.yields_to(SmInfo::decode(info)); });
  };
  queue.forget_silent_routes();
  queue.run({1, ask, handlers.done});
}

}  // namespace verbena::sm
