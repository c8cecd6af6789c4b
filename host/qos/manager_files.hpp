#pragma once

#include <optional>

#include "verbena/host/sm/options.hpp"
#include "verbena/host/text/text_file.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::qos {

// The files, in OpenSM's formats, that set a subnet manager up.
struct ManagerFiles {
  std::optional<TextFile> config;
  std::optional<TextFile> qos_policy;
  std::optional<TextFile> partitions;
};

// A policy turns QoS on whatever `config` says, as OpenSM's -Q does. Throws InputError.
void read_manager_files(const ManagerFiles& files, sm::Options& options, Warnings& warnings);

}  // namespace verbena::qos
