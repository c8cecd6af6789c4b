#pragma once

#include "verbena/host/sm/policy/partitions.hpp"
#include "verbena/host/text/text_file.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::qos {

// Reads OpenSM's partitions.conf. Throws InputError.
sm::Partitions read_partitions(const TextFile& file, Warnings& warnings);

}  // namespace verbena::qos
