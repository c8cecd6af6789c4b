#include "verbena/host/sm/subnet_manager.hpp"

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <utility>

#include "verbena/host/sm/agents.hpp"
#include "verbena/host/sm/discovery.hpp"
#include "verbena/host/sm/lids.hpp"
#include "verbena/host/sm/port_setup.hpp"
#include "verbena/host/sm/qos_setup.hpp"
#include "verbena/host/sm/routing/loaded_tables.hpp"
#include "verbena/host/sm/routing/multicast.hpp"
#include "verbena/host/sm/routing/unicast.hpp"
#include "verbena/host/sm/smp_queue.hpp"
#include "verbena/host/sm/switch_setup.hpp"

namespace verbena::sm {
namespace {

// One pass over the subnet, and the model that it leaves. Each stage ends before the next begins.
class Sweep {
 public:
  using Done = std::function<void(SweepReport)>;

  Sweep(SmpQueue& queue, const Options& options, const std::vector<MulticastGroup>& groups)
      : queue_(queue), options_(options), groups_(groups), sent_before_(queue.sent()) {}

  void start(Done done) {
    done_ = std::move(done);
    queue_.forget_silent_routes();
    discovery_.start([this] {
      report_.failure = plan();
      if (report_.failure) {
        finish();
      } else {
        program_switches();
      }
    });
  }

 private:
  // Decides LIDs and routes, or returns why it cannot.
  std::optional<std::string> plan() {
    if (subnet_.nodes.empty() || !subnet_[subnet_.manager].is_end_port()) {
      return "the subnet manager's own port does not answer";
    }
    const auto& dump = options_.tables;
    if (auto failure = assign_lids(subnet_, dump ? dumped_lids(*dump) : LidsByGuid{})) {
      return failure;
    }
    UnicastRouting unicast = dump ? UnicastRouting{"file", adopt_tables(subnet_, *dump, warnings_)}
                                  : route_unicast(subnet_, options_.routing);
    report_.routing = unicast.engine;
    if (unicast.failure) {
      return unicast.failure;
    }
    routes_ = {std::move(unicast.tables), route_multicast(subnet_, groups_),
               static_cast<unsigned>(groups_.size())};
    return std::nullopt;
  }

  void program_switches() {
    for_each_node(&Sweep::arm_ports, [this](NodeIndex node) {
      if (subnet_[PortRef{node, kManagementPort}].is_end_port()) {
        program_switch(agents_, subnet_, node, routes_, warnings_);
      }
    });
  }

  void arm_ports() {
    for_each_port(options_.qos ? &Sweep::apply_qos : &Sweep::activate_ports,
                  [this](PortRef port) { arm_port(agents_, subnet_, port, options_); });
  }

  void apply_qos() {
    for_each_node(&Sweep::activate_ports,
                  [this](NodeIndex node) { program_qos(agents_, subnet_, node, *options_.qos); });
  }

  void activate_ports() {
    for_each_port(&Sweep::finish, [this](PortRef port) { activate_port(agents_, subnet_, port); });
  }

  void finish() {
    report_.mads = queue_.sent() - sent_before_;
    report_.warnings = warnings_.list();
    done_(std::move(report_));
  }

  using NextStage = void (Sweep::*)();

  void for_each_node(NextStage next, std::function<void(NodeIndex)> produce) {
    queue_.run(
        {subnet_.nodes.size(),
         [each = std::move(produce)](std::size_t node) { each(static_cast<NodeIndex>(node)); },
         [this, next] { (this->*next)(); }});
  }

  void for_each_port(NextStage next, std::function<void(PortRef)> produce) {
    for_each_node(next, [this, each = std::move(produce)](NodeIndex node) {
      for (unsigned port = 0; port <= subnet_[node].port_count(); ++port) {
        each({node, static_cast<PortNumber>(port)});
      }
    });
  }

  SmpQueue& queue_;
  const Options& options_;
  const std::vector<MulticastGroup>& groups_;
  std::uint64_t sent_before_;
  Subnet subnet_;
  Routes routes_;
  WarningLog warnings_;
  Agents agents_{queue_, subnet_, warnings_};
  Discovery discovery_{queue_, agents_, subnet_, warnings_};
  SweepReport report_;
  Done done_;
};

}  // namespace

class SubnetManager::State {
 public:
  State(MadPort& port, Options chosen) : options(std::move(chosen)), queue(port) {}

  // Runs outside the queue's callbacks, because it destroys the sweep that made them.
  void start_sweep_if_due() {
    if (sweep_due && !sweep_running) {
      sweep_due = false;
      sweep_running = true;
      sweep = std::make_unique<Sweep>(queue, options, groups);
      sweep->start([this](SweepReport result) {
        report = std::move(result);
        sweep_running = false;
      });
    }
  }

  Options options;
  SmpQueue queue;
  std::vector<MulticastGroup> groups;
  std::unique_ptr<Sweep> sweep;  // the latest
  SweepReport report;
  bool sweep_due = false;
  bool sweep_running = false;
};

SubnetManager::SubnetManager(MadPort& port, Options options)
    : state_(std::make_unique<State>(port, std::move(options))) {}

SubnetManager::~SubnetManager() = default;

Lid SubnetManager::add_group(MulticastGroup group) {
  const Lid lid = multicast_lid(static_cast<unsigned>(state_->groups.size()));
  if (!is_multicast(lid)) {
    throw std::length_error("a subnet has room for 16,383 multicast groups");
  }
  state_->groups.push_back(std::move(group));
  return lid;
}

void SubnetManager::sweep() {
  state_->sweep_due = true;
  state_->start_sweep_if_due();
}

bool SubnetManager::sweeping() const {
  return state_->sweep_running;
}

const SweepReport& SubnetManager::report() const {
  return state_->report;
}

void SubnetManager::receive(wire::ConstBytes mad, const wire::MadAddress& /*from*/) {
  wire::Mad packet{};
  std::copy_n(mad.begin(), std::min(mad.size(), packet.size()), packet.begin());
  state_->queue.receive(packet);
  state_->start_sweep_if_due();
}

void SubnetManager::wake() {
  state_->queue.wake();
  state_->start_sweep_if_due();
}

}  // namespace verbena::sm
