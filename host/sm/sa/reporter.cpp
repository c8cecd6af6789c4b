#include "verbena/host/sm/sa/reporter.hpp"

#include <algorithm>

namespace verbena::sm {

void Reporter::forward_trap(const Configuration& configuration, const wire::Mad& trap) {
  Notice notice{};
  std::ranges::copy(wire::smp::data(trap), notice.begin());
  if (const auto issuer = configuration.find(wire::notice::kIssuer.get(notice))) {
    wire::sa::report::kIssuerGid.set(notice, configuration.gid_of(*issuer));
    publish(configuration, notice, configuration.policy().memberships().table(*issuer));
  }
}

void Reporter::report_groups(const Configuration& configuration,
                             std::span<const GroupEvent> events) {
  for (const GroupEvent& event : events) {
    issue(configuration,
          event.created ? wire::sa::report::kGroupCreated : wire::sa::report::kGroupDeleted,
          event.mgid, {&event.pkey, 1});
  }
}

void Reporter::sweep_starts(const Configuration& before) {
  ports_before_.reset();
  if (!subscriptions_.empty()) {
    auto& ports = ports_before_.emplace();
    for (const PortRef port : before.end_ports()) {
      const auto keys = before.policy().memberships().table(port);
      ports[before.subnet[port].guid].assign(keys.begin(), keys.end());
    }
  }
}

void Reporter::sweep_ended(const Configuration& after) {
  subscriptions_.adapt_to(after);
  if (!ports_before_) {
    return;
  }
  for (const PortRef port : after.end_ports()) {
    if (ports_before_->erase(after.subnet[port].guid) == 0) {
      issue(after, wire::sa::report::kGidInService, after.gid_of(port),
            after.policy().memberships().table(port));
    }
  }
  for (const auto& [guid, keys] : *ports_before_) {
    issue(after, wire::sa::report::kGidOutOfService, {kDefaultSubnetPrefix, guid}, keys);
  }
  ports_before_.reset();
}

// Linux's MAD layer takes the upper half of the transaction's id for itself.
void Reporter::take_response(const wire::Mad& response) {
  std::erase_if(unanswered_, [&response](const Report& report) {
    return wire::mad::kTransactionId.get(report.mad) ==
           (wire::mad::kTransactionId.get(response) & UINT32_MAX);
  });
}

void Reporter::repeat_overdue() {
  while (deadline() <= port_.now()) {
    const Report report = unanswered_.front();
    unanswered_.pop_front();
    transmit(report);
  }
}

void Reporter::issue(const Configuration& configuration, wire::notice::Trap trap, Gid subject,
                     std::span<const PKey> keys) {
  const PortRef manager = configuration.subnet.manager;
  Notice notice{};
  wire::notice::kIsGeneric.set(notice, true);
  wire::notice::kType.set(notice, wire::sa::report::kSubnetManagementType);
  wire::notice::kVendor.set(notice, wire::sa::report::kClassManager);
  wire::notice::kTrap.set(notice, trap);
  wire::notice::kIssuer.set(notice, configuration.subnet[manager].lid);
  wire::sa::report::kSubject.set(notice, subject);
  wire::sa::report::kIssuerGid.set(notice, configuration.gid_of(manager));
  publish(configuration, notice, keys);
}

void Reporter::publish(const Configuration& configuration, const Notice& notice,
                       std::span<const PKey> keys) {
  for (const wire::MadAddress& to : subscriptions_.recipients(configuration, notice, keys)) {
    Report report{.to = to};
    wire::mad::kBaseVersion.set(report.mad, 1);
    wire::mad::kClass.set(report.mad, wire::MadClass::kSubnetAdministration);
    wire::mad::kClassVersion.set(report.mad, wire::sa::kClassVersion);
    wire::mad::kMethod.set(report.mad, wire::Method::kReport);
    wire::mad::kTransactionId.set(report.mad, ++last_transaction_);
    wire::mad::kAttribute.set(report.mad, wire::notice::kId);
    std::ranges::copy(notice, wire::sa::data(report.mad).begin());
    transmit(report);
  }
}

void Reporter::transmit(Report report) {
  port_.send(report.mad, report.to);
  report.due = port_.now() + kTimeout;
  if (++report.attempts <= kRetries && unanswered_.size() < kMaxUnanswered) {
    unanswered_.push_back(report);
  }
}

}  // namespace verbena::sm
