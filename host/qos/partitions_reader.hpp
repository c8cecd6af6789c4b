#pragma once

#include "verbena/host/sm/policy/partitions.hpp"
#include "verbena/host/text/text_file.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::qos {

// Reads OpenSM's partitions.conf. Throws InputError.
sm::Partitions read_partitions(const TextFile& file, Warnings& warnings);

// The same file for an OpenSM that does not know NVIDIA's ALL_VCAS, and would drop the whole file.
std::string without_virtual_ports(std::string content);

}  // namespace verbena::qos
