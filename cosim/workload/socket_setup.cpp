#include "verbena/cosim/workload/socket_setup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "verbena/cosim/report/wording.hpp"
#include "verbena/cosim/workload/socket_flows.hpp"

namespace verbena::platform {
namespace {

// Of one flow. So many take gigabytes.
constexpr std::uint64_t kMostConnectionsAhead = 1 << 20;

std::uint64_t most_connections_of(const formats::Flow& spec) {
  const bool paired = traffic::has_fixed_partner(spec.profile.pattern);
  return std::uint64_t{spec.from.size()} * (paired ? 1 : spec.to.size()) * spec.profile.connections;
}

class ConnectionSetup {
 public:
  ConnectionSetup(Platform& platform, Flows& flows, const std::function<void(Picoseconds)>& advance)
      : platform_(platform), flows_(flows), sockets_(flows.sockets()), advance_(advance) {}

  void open(std::span<const std::size_t> flow_indices) {
    for (const std::size_t index : flow_indices) {
      for (const NodeIndex host : flows_.all()[index].spec.to) {
        if (const auto port = flows_.active_port(host)) {
          sockets_.listen(index, *port, lid_of(*port));
        }
      }
    }
    wait_for([this] { return sockets_.unfinished_listeners(); });
    for (const std::size_t index : flow_indices) {
      connect_senders(index);
    }
    wait_for([this] {
      std::size_t count = 0;
      for (const SocketSender* sender : senders_) {
        count += sender->unfinished_connections();
      }
      return count;
    });
  }

 private:
  Lid lid_of(PortRef port) const { return platform_.peek<regs::port::Address>(port).lid; }

  void connect_senders(std::size_t index) {
    const Flows::Flow& flow = flows_.all()[index];
    const formats::Flow& spec = flow.spec;
    const bool paired = traffic::has_fixed_partner(spec.profile.pattern);
    const auto partners = paired ? flows_.partners(flow) : std::vector<traffic::Place>();
    for (std::size_t place = 0; place < spec.from.size(); ++place) {
      const NodeIndex host = spec.from[place];
      if (!flows_.active_port(host) || (paired && !partners[place])) {
        continue;
      }
      // Each starts at another receiver, so that no card gets all the SYNs at once.
      const std::size_t first = paired ? partners[place].value_or(0) : place;
      std::vector<SocketSender::Route> routes;
      for (std::size_t step = 0; step < (paired ? 1 : spec.to.size()); ++step) {
        if (const auto found = route(flow, host, spec.to[(first + step) % spec.to.size()])) {
          routes.push_back(*found);
        }
      }
      senders_.emplace_back(&sockets_.sender(index, host))->connect(std::move(routes));
    }
  }

  std::optional<SocketSender::Route> route(const Flows::Flow& flow, NodeIndex from,
                                           NodeIndex to) const {
    const auto port = flows_.active_port(to);
    const traffic::Path* const path = flow.paths ? flow.paths->find(from, to) : nullptr;
    if (from == to || !port || (flow.paths && path == nullptr)) {
      return std::nullopt;
    }
    return SocketSender::Route{lid_of(*port), path != nullptr ? path->sl : flow.spec.profile.sl};
  }

  // Until `unfinished` is 0, or has not fallen for longer than a handshake with a few losses takes.
  void wait_for(const std::function<std::size_t()>& unfinished) {
    constexpr Picoseconds kStep = microseconds(20);
    const Picoseconds patience =
        milliseconds(200) + platform_.scenario().offload.impairments.delay * 8;
    const sim::Calendar& calendar = platform_.calendar();
    Picoseconds progress_at = calendar.now();
    for (std::size_t left = unfinished();
         left > 0 && calendar.now() < progress_at + patience && !platform_.failure();) {
      advance_(calendar.now() + kStep + Picoseconds{(calendar.now() - progress_at).count / 4});
      if (const std::size_t before = std::exchange(left, unfinished()); left < before) {
        progress_at = calendar.now();
      }
    }
  }

  Platform& platform_;
  Flows& flows_;
  SocketFlows& sockets_;
  const std::function<void(Picoseconds)>& advance_;
  std::vector<SocketSender*> senders_;
};

}  // namespace

void open_flow_connections(Platform& platform, Flows& flows,
                           const std::function<void(Picoseconds)>& advance,
                           const std::function<void(const std::string&)>& warn) {
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < flows.all().size(); ++index) {
    const formats::Flow& spec = flows.all()[index].spec;
    if (!traffic::is_offloaded(spec.profile.transport)) {
      continue;
    }
    if (most_connections_of(spec) <= kMostConnectionsAhead) {
      indices.push_back(index);
    } else {
      warn(fmt::format(
          "flow {} may need more than {} connections, so it opens them as it runs and its rate "
          "includes their handshakes; give it fewer hosts, or a pattern with fixed partners",
          spec.name, report::with_commas(kMostConnectionsAhead)));
    }
  }
  ConnectionSetup(platform, flows, advance).open(indices);
}

}  // namespace verbena::platform
