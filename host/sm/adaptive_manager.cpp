#include "verbena/host/sm/adaptive_manager.hpp"

#include <algorithm>
#include <utility>

#include "verbena/host/sm/adaptive_setup.hpp"
#include "verbena/host/sm/agents.hpp"
#include "verbena/host/sm/discovery.hpp"
#include "verbena/host/sm/routing/derived_groups.hpp"

namespace verbena::sm {

class AdaptiveManager::Pass {
 public:
  explicit Pass(AdaptiveManager& manager) : manager_(manager) {}

  void start() {
    manager_.queue_.forget_silent_routes();
    discovery_.start({.on_own_port = [](Guid) {}, .done = [this] { read_tables(); }});
  }

  bool has_ended() const { return has_ended_; }
  bool met_trouble() const {
    return !agents_.troubled().empty() || manager_.queue_.has_silent_routes();
  }
  std::vector<std::string> warnings() const { return warnings_.list(); }

 private:
  void read_tables() {
    tables_.resize(subnet_.nodes.size());
    for_each_switch(&Pass::write_groups, [this](PortRef agent) {
      const Lid top = wire::switch_info::kLinearFdbTop.get(subnet_[agent.node].switch_info);
      LinearTable& table = tables_[raw(agent.node)];
      table.assign(raw(std::min(top, subnet_.top_lid())) + 1U, kNoPort);
      for (unsigned block = 0; block < block_count(table); ++block) {
        wire::Mad request = get_request(wire::linear_table::kId);
        wire::mad::kModifier.set(request, block);
        agents_.ask(agent, request, [&table, block](const AttributeData& ports) {
          const std::size_t first = block * ports.size();
          for (std::size_t lid = first; lid < std::min(first + ports.size(), table.size()); ++lid) {
            table[lid] = PortNumber{ports[lid - first]};
          }
        });
      }
    });
  }

  // The subnet manager has yet to configure them, so they may have no LID or a stale one.
  void leave_out_inactive_links() {
    for (std::uint32_t node = 0; node < subnet_.nodes.size(); ++node) {
      for (unsigned number = 1; number <= subnet_.nodes[node].port_count(); ++number) {
        const PortRef port{NodeIndex{node}, static_cast<PortNumber>(number)};
        if (subnet_[port].peer && subnet_[port].state() != PortState::kActive) {
          subnet_.disconnect(port);
        }
      }
    }
  }

  void write_groups() {
    leave_out_inactive_links();
    groups_ = derive_groups(subnet_, tables_, warnings_);
    for_each_switch(&Pass::conclude, [this](PortRef agent) {
      // A switch that was reset has lost its groups, and reports the mode as off.
      agents_.ask(agent, get_request(wire::adaptive_info::kId), [this, agent](const auto& info) {
        const AdaptiveTable& wanted = groups_[raw(agent.node)];
        AdaptiveTable& held = manager_.written_[subnet_[agent.node].guid];
        if (wire::adaptive_info::kMode.get(info) != manager_.options_.mode || held != wanted) {
          held = wanted;
          program_adaptive(agents_, agent.node, manager_.options_, wanted);
        }
      });
    });
  }

  void conclude() {
    for (const NodeIndex node : agents_.troubled()) {
      manager_.written_.erase(subnet_[node].guid);
    }
    has_ended_ = true;
  }

  void for_each_switch(void (Pass::*next)(), std::function<void(PortRef)> produce) {
    const auto step = [this, each = std::move(produce)](std::size_t node) {
      if (const PortRef agent{static_cast<NodeIndex>(node), kManagementPort};
          subnet_[agent].is_end_port()) {
        each(agent);
      }
    };
    manager_.queue_.run({subnet_.nodes.size(), step, [this, next] { (this->*next)(); }});
  }

  AdaptiveManager& manager_;
  Subnet subnet_;
  WarningLog warnings_;
  Agents agents_{manager_.queue_, subnet_, warnings_};
  Discovery discovery_{manager_.queue_, agents_, subnet_, warnings_};
  LinearTables tables_;
  AdaptiveTables groups_;
  bool has_ended_ = false;
};

AdaptiveManager::AdaptiveManager(MadPort& port, const AdaptiveOptions& options, Warn warn)
    : port_(port), options_(options), warn_(std::move(warn)), queue_(port) {
  schedule_pass({});
}

AdaptiveManager::~AdaptiveManager() = default;

void AdaptiveManager::manager_sent(wire::ConstBytes mad) {
  constexpr Picoseconds kPause = microseconds(100);
  const wire::AttributeId attribute = wire::mad::kAttribute.get(mad);
  if (wire::is_subnet_management(wire::mad::kClass.get(mad)) &&
      wire::mad::kMethod.get(mad) == wire::Method::kSet &&
      (attribute == wire::linear_table::kId || attribute == wire::port_info::kId)) {
    schedule_pass(kPause);
  }
}

void AdaptiveManager::receive(const wire::Mad& response) {
  queue_.receive(response);
  advance();
}

void AdaptiveManager::wake() {
  queue_.wake();
  advance();
}

void AdaptiveManager::schedule_pass(Picoseconds delay) {
  next_pass_ = port_.now() + delay;
  queue_.wake_also_at(next_pass_);
}

// It runs outside the queue's callbacks, because it destroys the pass that made them.
void AdaptiveManager::advance() {
  constexpr Picoseconds kRetryInterval = milliseconds(10'000);
  if (pass_ && pass_->has_ended()) {
    for (const std::string& warning : pass_->warnings()) {
      if (warned_.insert(warning).second) {
        warn_(warning);
      }
    }
    if (pass_->met_trouble() && next_pass_ == kNever) {
      schedule_pass(kRetryInterval);
    }
    pass_.reset();
    has_configured_ = true;
  }
  if (!pass_ && port_.now() >= next_pass_) {
    next_pass_ = kNever;
    pass_ = std::make_unique<Pass>(*this);
    pass_->start();
  }
}

}  // namespace verbena::sm
