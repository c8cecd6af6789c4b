#pragma once

#include <set>

#include "verbena/cosim/analysis/qos/check.hpp"
#include "verbena/host/sm/policy/subnet_policy.hpp"

// The parts of check().
namespace verbena::qos_tools {

struct Checked {
  const formats::Scenario& scenario;
  const sm::QosPolicy& policy;        // empty if there is none
  const sm::SubnetPolicy* on_subnet;  // null without a topology
  std::vector<Remark> remarks;

  void warn(const Origin& origin, std::string text) {
    remarks.push_back({Remark::Kind::kWarning, origin, std::move(text)});
  }
};

void check_rules(Checked& checked);
void check_tables(Checked& checked);

}  // namespace verbena::qos_tools
