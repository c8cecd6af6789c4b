#pragma once

#include <string>
#include <vector>

#include "verbena/host/sm/options.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::qos_tools {

struct ApplyTask {
  std::string adapter;  // empty, like port 0, for libibumad's choice
  PortNumber port{};
  bool writes = true;
};

struct Applied {
  struct Scope {
    Origin origin;
    std::vector<std::string> ports;
  };

  std::vector<Scope> scopes;          // in the order of the file
  Warnings warnings;                  // of the policy on this subnet
  std::vector<std::string> failures;  // of nodes that were silent or refused
};

// Discovers the subnet behind a local port, and programs the SL2VL and arbitration tables that the
// scopes of `options.qos_policy` give. Everything else stays as the subnet manager set it.
Applied apply(const sm::Options& options, const ApplyTask& task);

}  // namespace verbena::qos_tools
