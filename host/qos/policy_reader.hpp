#pragma once

#include "verbena/host/sm/policy/qos_policy.hpp"
#include "verbena/host/text/text_file.hpp"
#include "verbena/host/text/warnings.hpp"

namespace verbena::qos {

// Reads OpenSM's qos-policy.conf. Throws InputError.
sm::QosPolicy read_policy(const TextFile& file, Warnings& warnings);

}  // namespace verbena::qos
