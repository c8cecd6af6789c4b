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

// Explores the subnet of one of this host's ports, and writes what the scopes of
// `options.qos_policy` give. All else stays as the subnet's manager set it.
Applied apply(const sm::Options& options, const ApplyTask& task);

}  // namespace verbena::qos_tools
